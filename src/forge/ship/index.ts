import type { ChatHandle } from "../../chat/handle.ts";
import type { ArchivedGoal } from "../../chat/logs.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { fetchAll, openSite } from "../git/site.ts";
import { forgeOf } from "../host.ts";
import { ForgeError } from "../hosts/forge.ts";
import { screensFor } from "../secrets/publish.ts";
import { followingOf, type Shipment, setShipment, type Work, withUsualBase } from "../state.ts";
import { writeUpToShip } from "../write-up/index.ts";
import { branchFor } from "./branch.ts";
import { messagesOf } from "./commits.ts";
import { proverFor } from "./gates.ts";
import { placeFor } from "./placement.ts";
import { openOrUpdate } from "./pull.ts";
import { cautionsOf, push } from "./push.ts";
import { resume } from "./resume.ts";
import { workToShip } from "./subject.ts";
import { titleToShip } from "./text.ts";

export interface Shipped {
  shipment: Shipment;
  /** In Markdown. */
  news: string;
  /** The branch is pushed, but its pull request could not be opened or updated. */
  hasFailed?: boolean;
  /** When the rate limit that made it fail ends. */
  retryAt?: number;
}

/**
 * Pushes a goal's result, and opens or updates its pull request. The caller stores the shipment. Each step checks what
 * exists already, so a retry, even after a crash, only finishes the first attempt. `chosenTitle` is the user's, and lasts.
 */
export async function ship(
  chat: ChatHandle,
  found: ArchivedGoal,
  signal: AbortSignal,
  isFollowed: boolean,
  chosenTitle?: string,
): Promise<Shipped> {
  const stored = await workToShip(chat, found, signal, chosenTitle);
  // An unfinished goal has only now been written up.
  const goal = chat.record.goal?.id === found.goal.id ? chat.record.goal : found.goal;
  await chat.secrets.learn(stored.repository.path);
  const forge = chat.settings.git.token ? await forgeOf({ chat, repository: stored.repository, signal }) : undefined;
  const { site, work, known } = await resume(
    await openSite({ chat, repository: stored.repository, signal }),
    stored,
    forge,
  );
  const usual = await fetchAll(site);
  const repository = withUsualBase(site.repository, usual);
  const { result } = work;
  const texts = [...(await messagesOf(site, result.commits)), work.chosenTitle?.text ?? ""];
  const screens = await screensFor(chat, goal, await site.graph.store.trees.patch(result.base, result.tree), texts);
  const writeUp = await writeUpToShip(site, goal, work);
  const title = titleToShip(goal, work, writeUp, screens);
  const branch = await branchFor({ ...site, repository }, work, title.text);
  if (branch === usual && (repository.pull?.address ?? repository.address) === repository.address)
    throw new Refusal(`${branch} has become the default branch, and Goalpost never pushes to that.`);

  const context = {
    ...site,
    repository,
    goal,
    result,
    branch,
    mask: screens.forHost,
    strictMask: screens.strict,
    writeUp,
    title,
    ended: work.ended,
    prove: proverFor(site, goal, result),
  };
  const shipFirst = async ({ goalId, title }: Work): Promise<void> => {
    const earlier = await chat.findGoal(goalId);
    if (!earlier) throw new Refusal(`This goal needs the work of "${title}", which is no longer kept.`);
    const { shipment, news } = await ship(chat, earlier, signal, isFollowed);
    await chat.update((edit) => {
      setShipment(edit, goalId, shipment);
      edit.post(`This goal needs an earlier one, which goes first: ${literal(title)}\n${news}`, { tone: "info" });
    });
  };
  const placement = await placeFor(context, work, shipFirst);
  const pushed = await push(context, placement);
  const { shipment, isNew } = pushed;
  const cautions = cautionsOf(goal, pushed)
    .map((each) => `\n⚠ ${literal(each)}`)
    .join("");
  const branchNews = `${isNew ? "Pushed to" : "Nothing new since the push to"} the branch ${code(branch)}.`;
  if (!forge)
    return {
      shipment,
      news: `${branchNews} Goalpost opens pull requests only on a GitHub or Gitea at GOALPOST_GIT_HOST, with a token.${cautions}`,
    };
  try {
    const opened = await openOrUpdate(context, pushed, forge, {
      known,
      isFollowed,
      isNewFooting: placement.isNewFooting,
    });
    return { ...opened, news: opened.news + cautions };
  } catch (error) {
    if (signal.aborted || !(error instanceof Refusal)) throw error;
    const news = `${branchNews} The pull request failed: ${literal(messageOf(error))}`;
    const state = followingOf(shipment) ?? { kind: "failed" };
    const retryAt = error instanceof ForgeError ? error.retryAt : undefined;
    return { shipment: { ...shipment, state }, hasFailed: true, retryAt, news };
  }
}
