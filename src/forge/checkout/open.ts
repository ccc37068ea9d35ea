import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { ChatHandle } from "../../chat/handle.ts";
import { isUnfinished } from "../../goal/goal.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { claimOn } from "../../workspace/checkout-claims.ts";
import { inspect, isInside, realPath, repositoryAround } from "../../workspace/paths.ts";
import { parseRemote, type Remote, withoutLogin } from "../address.ts";
import { haveSameBase } from "../earlier.ts";
import { Checkout } from "../git/checkout.ts";
import { removeDrafts } from "../git/leftovers.ts";
import { Mirror } from "../git/mirror.ts";
import type { Report } from "../git/progress.ts";
import { whyNoPush } from "../git/push-check.ts";
import { openSite, pushAddressOf, type RepoContext, withMirror } from "../git/site.ts";
import { baseNameOf, forge, type Repository, repositoriesOf } from "../state.ts";
import { branchIn, continuing, withPushRight } from "../target.ts";
import { clone, newestIn, ownsClone } from "./clone.ts";
import { declaringRefOf, syncSubmodules } from "./submodules.ts";
import { type Updated, update } from "./update.ts";

/** How many names, such as `shop-2`, are tried for a checkout. */
const MAX_CHECKOUTS = 100;

/** The paths that /repo is at work on, so that two chats which ask at once get a checkout each. */
const opening = new Set<string>();

type Reached = Pick<Repository, "base" | "isPicked"> & { remote: Remote };

export interface Opened extends Updated {
  repository: Repository;
}

interface Opening {
  /** The chat's unfinished goal is about to be replaced, so the chat may go to another folder without it. */
  mayLeaveGoal?: boolean;
  report?: Report;
}

/** Finds or clones the chat's checkout of a repository, and puts it on the base that the address names. */
export async function openRepository(
  chat: ChatHandle,
  typed: string,
  signal: AbortSignal,
  { mayLeaveGoal = false, report }: Opening = {},
): Promise<Opened> {
  report?.({ text: "Contacting the repository's host" });
  const reached = await reach(chat, parseRemote(typed, chat.settings.git), signal, report);
  report?.({ text: "Checking out the files" });
  const openBeside = async (avoided?: string): Promise<Opened> => {
    const path = await placeFor(chat, reached.remote, signal, avoided);
    try {
      const known = repositoriesOf(chat.record).find((each) => each.path === path);
      const context = { chat, signal, repository: await repositoryIn(chat, path, reached, known, signal) };
      const isHere = isInside(realPath(chat.folder.path), path);
      const isOtherBase = known && !haveSameBase(known, context.repository);
      const hasGoal = isUnfinished(chat.record.goal);
      if (hasGoal && !mayLeaveGoal && (!isHere || isOtherBase))
        throw new Conflict(
          `The unfinished goal belongs to this ${isHere ? "base" : "folder"}. Drop it with /goal clear first.`,
        );
      // Moving this checkout would take the goal's files away, and the goal stays if its successor cannot start.
      const needsOwnCheckout = hasGoal && mayLeaveGoal && isHere && (isOtherBase || !known) && ownsClone(context);
      return await (needsOwnCheckout ? openBeside(path) : openCheckout(context, known));
    } finally {
      opening.delete(path);
    }
  };
  return openBeside();
}

async function repositoryIn(
  chat: ChatHandle,
  path: string,
  { remote, base, isPicked }: Reached,
  known: Repository | undefined,
  signal: AbortSignal,
): Promise<Repository> {
  const fork = known?.address === remote.address ? known.fork : undefined;
  const repository = { address: remote.address, base, isPicked, path, fork };
  return remote.pull ? (await continuing({ chat, repository, signal }, remote.pull)).repository : repository;
}

/** `known` is the repository as the chat had it before. */
export async function openCheckout(wanted: RepoContext, known: Repository | undefined): Promise<Opened> {
  const repository = await withPushRight(wanted);
  const context = { ...wanted, repository };
  const { chat, signal } = context;
  const isNew = isFree(repository.path);
  const isForkNew = repository.fork !== undefined && !known?.fork;
  const { filters, obstacle } = await withMirror(context, async (mirror) => {
    if (repository.pull) await mirror.fetchFor(repository);
    const drafts = realPath(chat.folder.root);
    await removeDrafts(drafts);
    const commit = await (isNew
      ? clone(chat, mirror, repository, { drafts, chat: chat.id })
      : newestIn(mirror, repository));
    // A host may still be making a new fork, and would refuse a push to it for now.
    const obstacle = isForkNew ? undefined : await whyNoPush(mirror, pushAddressOf(repository), chat.settings.git);
    return { filters: await filtersIn(mirror, commit), obstacle };
  });
  const site = await openSite(context);
  const remarks = obstacle ? [`⚠ ${obstacle}`] : [];
  if (isForkNew) remarks.push(`The token may not push there, so branches go to the fork ${pushAddressOf(repository)}.`);
  if (!isNew) {
    const updated = await update(site, {
      isClone: ownsClone(context),
      isOtherBase: known !== undefined && !haveSameBase(known, repository),
    });
    return { ...updated, repository, news: [updated.news, ...remarks.map((remark) => literal(remark))].join("\n") };
  }
  await chat.update((edit) => void delete forge.in(edit).standings[repository.path]);
  remarks.push(
    ...(await syncSubmodules(
      { services: chat, checkout: site.checkout, signal },
      repository.address,
      declaringRefOf(repository),
    )),
  );
  if (filters.length > 0)
    remarks.push(
      `⚠ Files with git's filter ${filters.join(" or ")} are checked out as stored, and a change to one cannot be shipped.`,
    );
  const { name } = parseRemote(repository.address, chat.settings.git);
  const news = [
    `Cloned ${code(name)}, on ${code(baseNameOf(repository))}.`,
    ...remarks.map((remark) => literal(remark)),
  ];
  return { repository, news: news.join("\n"), isMoved: true };
}

/** The repository that the chat's folder is a checkout of, and what stands in the way of a push to it. */
export async function originOf(
  chat: ChatHandle,
  signal: AbortSignal,
): Promise<{ repository: Repository; obstacle?: string }> {
  const path = repositoryAround(realPath(chat.folder.path));
  const origin = path && (await originIn(chat, path, signal));
  if (!path || !origin) throw new Refusal("--ship needs a git checkout with a remote called origin.");
  const { remote, base } = await reach(chat, parseRemote(withoutLogin(origin), chat.settings.git), signal);
  const context = { chat, signal, repository: { address: remote.address, path, base, isUsers: true } };
  await withMirror(context, (mirror) => newestIn(mirror, context.repository));
  const repository = await withPushRight(context);
  if (repository.fork) return { repository };
  const obstacle = await withMirror(context, (mirror) => whyNoPush(mirror, repository.address, chat.settings.git));
  return { repository, obstacle };
}

/** Fetches. An address with a long path is first taken for a repository in a subgroup, and then for a page. */
async function reach(chat: ChatHandle, remote: Remote, signal: AbortSignal, report?: Report): Promise<Reached> {
  try {
    return await Mirror.use(remote.address, chat, signal, async (mirror) => {
      const usual = await mirror.fetch(report);
      const base = (await branchIn(mirror, remote)) ?? usual;
      return { remote, base, isPicked: base !== usual || undefined };
    });
  } catch (error) {
    if (signal.aborted || !(error instanceof Refusal) || !remote.otherwise) throw error;
    return reach(chat, remote.otherwise, signal, report);
  }
}

/** The checkout that the chat is in or has had, or else the first that no other chat has, or a free name. */
async function placeFor(chat: ChatHandle, remote: Remote, signal: AbortSignal, avoided?: string): Promise<string> {
  const [root, dataDir] = [realPath(chat.folder.root), realPath(chat.settings.dataDir)];
  const isSame = (address: string): boolean => {
    try {
      return parseRemote(withoutLogin(address), chat.settings.git).identity === remote.identity;
    } catch {
      return false;
    }
  };
  const isCheckout = async (path: string): Promise<boolean> => isSame(await originIn(chat, path, signal));
  const isTaken = (path: string): boolean => (claimOn(dataDir, path)?.chat ?? chat.id) !== chat.id;
  const around = avoided ? undefined : repositoryAround(realPath(chat.folder.path));
  // The user's own folder is theirs to pick with /cd, in any chat.
  if (around && !(isTaken(around) && claimOn(dataDir, around)?.isClone) && (await isCheckout(around))) return around;
  const had = repositoriesOf(chat.record).filter(({ address }) => isSame(address));
  const names = Array.from({ length: MAX_CHECKOUTS }, (_, index) =>
    index ? `${remote.name}-${index + 1}` : remote.name,
  );
  for (const path of [...had.map((each) => each.path), ...names.map((name) => join(root, name))]) {
    if (path === avoided || !isInside(realPath(path), root)) continue;
    if (!isFree(path) && !(await isCheckout(path))) continue;
    if (opening.has(path) || (!isFree(path) && isTaken(path))) continue;
    opening.add(path);
    return path;
  }
  throw new Refusal(`${root} has ${MAX_CHECKOUTS} folders named after that repository. Remove some first.`);
}

async function originIn(chat: ChatHandle, path: string, signal: AbortSignal): Promise<string> {
  if (!inspect(path)?.isDirectory()) return "";
  const origin = await new Checkout(await chat.workspaces.open(chat.id, path), signal).origin();
  signal.throwIfAborted();
  return origin;
}

function isFree(path: string): boolean {
  return !inspect(path) || (inspect(path)?.isDirectory() === true && readdirSync(path).length === 0);
}

/** The names of the filters that a commit's top attributes file uses. */
async function filtersIn(mirror: Mirror, commit: string): Promise<string[]> {
  const found = await mirror.git(["grep", "-h", "-E", "^[^#].*[[:space:]]filter=", commit, "--", ".gitattributes"], {
    mayDiffer: true,
  });
  return [...new Set(found.match(/(?<=\sfilter=)\S+/g))];
}
