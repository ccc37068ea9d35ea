import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import { claimOf } from "../forge/claim/index.ts";
import { unattendedHost } from "../forge/claim/unattended.ts";
import { newestOf, openSite, type Site } from "../forge/git/site.ts";
import { type Repository, repositoryAt } from "../forge/state.ts";
import { StoreError } from "../store/store.ts";
import { realPath } from "../workspace/paths.ts";
import { suggestionsOf } from "./look.ts";
import { projectSlice } from "./state.ts";
import type { Suggestions } from "./suggestions.ts";
import { describeSurvey, HOW_TO_CHANGE } from "./wording.ts";

/** Resolves to the edit that asks for a trial, or to undefined if the repository has nothing to try. */
export async function trialRequest(
  chat: ChatHandle,
  repository: Repository,
  signal: AbortSignal,
): Promise<((edit: Edit) => void) | undefined> {
  const found = await openSite({ chat, repository, signal }).then(lookAt).catch(leaveToGoal(signal));
  return found && ((edit) => void Object.assign(projectSlice.in(edit), { untried: repository.path }));
}

/** A trial that cannot be made here, as when it needs an approval, is left to the first goal. */
export async function tryAfterRepo(chat: ChatHandle, signal: AbortSignal): Promise<void> {
  const { untried } = projectSlice.of(chat.record);
  const news = await tryIn(chat, untried, signal).catch(leaveToGoal(signal));
  await chat.update((edit) => {
    if (projectSlice.of(edit.record).untried === untried) projectSlice.in(edit).untried = undefined;
    if (news) edit.post(news + HOW_TO_CHANGE, { tone: "info" });
  });
}

async function tryIn(chat: ChatHandle, path: string | undefined, signal: AbortSignal): Promise<string | undefined> {
  const repository = repositoryAt(chat.record, chat.folder.path);
  if (!repository || repository.path !== path || realPath(chat.folder.path) !== path) return undefined;
  // The chat may go to another folder during the trial.
  const [checks, defaults] = [chat.checks.pinned(), chat.defaultsOf({ path })];
  const isWanted = async (): Promise<boolean> => !(await checks.areOff()) && !(await defaults.read())?.gates.length;
  if (!(await isWanted())) return undefined;
  const site = await openSite({ chat, repository, signal });
  const found = await lookAt(site);
  if (!found) return undefined;
  site.workspace.requireCommands();
  await chat.secrets.learn(path);
  const { commit, tree, suggested } = found;
  const setup = (await defaults.read())?.setup;
  const terms = { objective: "", gates: [], setup };
  const base = {
    tree,
    setup,
    claimOf: () => claimOf(site, { base: commit, result: commit }, terms, { isInUse: true }),
  };
  const host = unattendedHost(site, chat.settings, { show: () => {}, mask: chat.mask, onRefused: () => {} });
  const { survey, isNews } = await (await import("./trial.ts")).surveyOnce(checks, suggested, base, host);
  return isNews && (await isWanted()) ? describeSurvey(survey) : undefined;
}

/** The first goal makes the same trial, and can say what stands in its way. */
function leaveToGoal(signal: AbortSignal): (error: unknown) => undefined {
  return (error) => {
    if (signal.aborted || error instanceof StoreError) throw error;
  };
}

async function lookAt(site: Site): Promise<{ commit: string; tree: string; suggested: Suggestions } | undefined> {
  const commit = await newestOf(site);
  const tree = await site.graph.treeOf(commit);
  const suggested = await suggestionsOf(site.graph.store.trees, tree);
  return suggested && suggested.checks.length + suggested.remarks.length > 0 ? { commit, tree, suggested } : undefined;
}
