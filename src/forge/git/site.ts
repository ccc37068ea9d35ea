import { join } from "node:path";
import type { ChatHandle } from "../../chat/handle.ts";
import { Refusal } from "../../util/errors.ts";
import { findGitFolders } from "../../workspace/checkpoints/kept/git-folders.ts";
import type { ProjectWorkspace } from "../../workspace/types.ts";
import type { Repository } from "../state.ts";
import { Checkout } from "./checkout.ts";
import { Graph } from "./graph.ts";
import { Mirror, mirrorPathOf, refOf } from "./mirror.ts";
import { requireRecentGit } from "./version.ts";

/** One operation on a chat's repository. */
export interface RepoContext {
  chat: ChatHandle;
  repository: Repository;
  signal: AbortSignal;
}

/** The same, with all that holds the repository's commits. `workspace` is at the checkout's top. */
export interface Site extends RepoContext {
  workspace: ProjectWorkspace;
  checkout: Checkout;
  graph: Graph;
  /** The mirror's path. */
  mirror: string;
}

/** The part of a site that needs no chat. Where there is no mirror, `mirror` is the checkout's own repository. */
export type GitSite = Pick<Site, "workspace" | "checkout" | "graph" | "mirror" | "signal">;

export async function openSite({ chat, repository, signal }: RepoContext): Promise<Site> {
  await requireRecentGit(chat);
  const workspace = await chat.workspaces.open(chat.id, repository.path);
  const mirror = mirrorPathOf(repository.address, chat.settings);
  const own = findGitFolders(repository.path, [], []).filter(({ top }) => top === repository.path);
  const lenders = [mirror, ...own.map(({ common }) => common)].map((folder) => join(folder, "objects"));
  const graph = new Graph(workspace.commits.seeing({ refsOf: mirror, lenders, signal }), chat.settings.git.author);
  return { chat, repository, signal, workspace, checkout: new Checkout(workspace, signal), graph, mirror };
}

export function withMirror<Result>(context: RepoContext, work: (mirror: Mirror) => Promise<Result>): Promise<Result> {
  return Mirror.use(context.repository.address, context.chat, context.signal, work);
}

/** Brings the mirror up to date. Resolves to the default branch's name. */
export function fetchAll(context: RepoContext): Promise<string> {
  return withMirror(context, (mirror) => mirror.fetchFor(context.repository));
}

/** Where a repository's goals are pushed to. */
export function pushAddressOf({ address, pull, fork }: Repository): string {
  return (pull ?? fork)?.address ?? address;
}

/** The tip of a branch that goals are pushed to, as last fetched. */
export function pushedTipOf({ graph, repository }: Site, branch: string): Promise<string | undefined> {
  return graph.find(refOf(repository, pushAddressOf(repository), branch));
}

/** The newest commit of what goals start on, as last fetched: the base, or the pull request that they continue. */
export function newestOf({ graph, repository }: Site): Promise<string> {
  return newestAmong(graph, repository);
}

/** The same, where there is a mirror and no checkout yet. */
export async function newestAmong(refs: Pick<Mirror, "find">, repository: Repository): Promise<string> {
  const { base, pull } = repository;
  const tip = await refs.find(pull ? refOf(repository, pull.address, pull.branch) : `refs/heads/${base}`);
  if (tip) return tip;
  throw new Refusal(`The branch ${pull?.branch ?? base} is gone from the host.`, "Pick another with /repo.");
}
