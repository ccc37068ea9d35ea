import { z } from "zod";
import { buttonSchema } from "../adapters/adapter.ts";
import type { ChatRecord } from "../chat/record.ts";
import { defineSlice, type Slice } from "../chat/slice.ts";
import { gradeSchema } from "../goal/findings.ts";
import { isUnfinished } from "../goal/goal.ts";
import { gateSchema } from "../goal/terms.ts";
import { isInside, realPath } from "../workspace/paths.ts";
import { type Following, followingSchema, replySchema } from "./follow/state.ts";

const KEPT_REPOSITORIES = 20;

const strings = z.array(z.string());

export const repositorySchema = z.object({
  address: z.string(),
  /** The branch that pull requests go into. Unless the user has picked it, it is the remote's default branch. */
  base: z.string(),
  isPicked: z.boolean().optional(),
  /** The checkout's absolute path. */
  path: z.string(),
  /** The checkout is the folder that `goalpost run` was started in, whoever made it. */
  isUsers: z.boolean().optional(),
  /** The pull request that goals continue. `address` has its branch, and `handled` is as in a shipment. */
  pull: z
    .object({ number: z.number(), url: z.string(), branch: z.string(), address: z.string(), handled: strings })
    .optional(),
  /** Where branches go, since the token may not push to the repository itself. */
  fork: z.object({ address: z.string(), owner: z.string() }).optional(),
});
export type Repository = z.infer<typeof repositorySchema>;

const stateSchema = z.discriminatedUnion("kind", [
  /** With `failed`, the pull request could not be opened or updated. With `left`, the goal's commits are not here. */
  z.object({ kind: z.enum(["pushed", "failed", "merged", "closed", "left"]) }),
  followingSchema,
]);

/** What was last pushed for a goal. */
const shipmentSchema = z.object({
  branch: z.string(),
  pull: z.object({ number: z.number(), url: z.string(), isDraft: z.boolean() }).optional(),
  state: stateSchema,
  /** When the request was found merged or closed. */
  endedAt: z.number().optional(),
  commit: z.string(),
  /** Whether the gates have passed on `commit`, with nothing left in doubt. If absent, a draft is not proven. */
  isProven: z.boolean().optional(),
  grade: gradeSchema.optional(),
  /** The commit that the goal's changes were laid on. By default, the result's `origin`. */
  footing: z.string().optional(),
  /** The footing with the goal's changes, and without what others have pushed to the branch. */
  tree: z.string(),
  /** The tree of the result that this was made from, and those of the agent's commits that went with it. */
  source: z.string().optional(),
  commits: strings.default([]),
  /** The earlier goal whose branch this one stands on, and whose branch its pull request goes into. */
  under: z.object({ goalId: z.string(), branch: z.string() }).optional(),
  /** The keys of the checks, comments and conflicts that have been dealt with. */
  handled: strings,
  /** The agent's answers to reviewers that have yet to be posted. */
  replies: z.array(replySchema).optional(),
});
export type Shipment = z.infer<typeof shipmentSchema>;

/** A goal's result, with what is needed to lay it on another commit. */
const resultSchema = z.object({
  base: z.string(),
  commit: z.string(),
  tree: z.string(),
  /** The newest commit of the host's that the base rests on. */
  origin: z.string(),
  /** The commit that the agent's work stood on in the checkout. */
  ground: z.string().optional(),
  /** The agent's own commits between the base and `commit`, oldest first. */
  commits: strings,
  /** The goals whose unmerged work the base holds, oldest first. */
  follows: strings,
  /** The goal's folder within the repository. */
  subfolder: z.string(),
  /** The gates have passed on exactly `tree`. */
  passedOnResult: z.boolean().default(false),
  /** The first few changed files of the checkout that are not the goal's work. */
  leftOut: strings,
  obstacles: strings,
});
export type Result = z.infer<typeof resultSchema>;

/** A goal that has changed its repository. It remembers that repository, wherever the chat goes afterwards. */
const workSchema = z.object({
  goalId: z.string(),
  /** The start of the objective. It names the goal in the chat, and never on the host. */
  title: z.string(),
  repository: repositorySchema,
  result: resultSchema.optional(),
  shipment: shipmentSchema.optional(),
  /** A push that has begun, and whose outcome is not stored yet. */
  sending: shipmentSchema.optional(),
  /** An automatic push has failed. `at` is absent while the next try is in the inbox. */
  retry: z.object({ tries: z.number(), at: z.number().optional() }).optional(),
  /** Why the last /ship did not get through, in Markdown, with the ways on. It is about the result with this `tree`. */
  failure: z.object({ at: z.number(), tree: z.string(), news: z.string(), buttons: z.array(buttonSchema) }).optional(),
  /** When the goal was merged, and its gates as they run from the repository's top. */
  landing: z.object({ at: z.number(), gates: z.array(gateSchema) }).optional(),
  /** The goal's last pull request that has ended, with the agent's commits that were merged through it. */
  ended: z.object({ number: z.number(), commits: strings }).optional(),
  /** The user has taken this work out of the checkout, so later goals do not build on it. */
  isSetAside: z.boolean().optional(),
  /** What the user has called the pull request with /ship. It is `isPending` until the request has that title. */
  chosenTitle: z.object({ text: z.string(), isPending: z.boolean() }).optional(),
  /** The title that Goalpost last gave the request. Any other is somebody's edit. */
  givenTitle: z.string().optional(),
  /** The address of each screenshot by its name, or "" if the host has not taken it. */
  attached: z.record(z.string(), z.string()).optional(),
});
export type Work = z.infer<typeof workSchema>;

/** A conflict that the agent must resolve. `changedAt` is when its files were written. */
const conflictSchema = z.object({ kind: z.string(), paths: strings, changedAt: z.number().optional() });
export type Conflict = z.infer<typeof conflictSchema>;

/** How the checkout stood when the agent began on the chat's goal, or on its last round of review. */
const startSchema = z.object({
  goalId: z.string(),
  origin: z.string(),
  follows: strings,
  /** `origin` with the work of `follows`; and the commit of that with the user's uncommitted changes. */
  clean: z.string(),
  base: z.string(),
  /** The checkout's files, as git would commit them and as a checkpoint. A move has no checkpoint until it is over. */
  tree: z.string(),
  snapshot: z.string().optional(),
  /** In a round, `tree` less what the user wrote in earlier rounds; and what the shipment becomes with the next result. */
  opening: z.string().optional(),
  brought: shipmentSchema.pick({ commit: true, tree: true, footing: true }).optional(),
  /** The uncommitted changes that the agent made before this goal, each as a path and its entry in `tree`. */
  leftovers: z.array(z.tuple([z.string(), z.string()])),
  head: z.string(),
  branch: z.string(),
  /** The tips of the checkout's branches, whose commits are not the agent's. */
  tips: strings,
  /** The filters that git had a program for. */
  filters: strings,
  conflicts: z.array(conflictSchema),
});
export type Start = z.infer<typeof startSchema>;

/** The part of a clone's files that is kept elsewhere. Whatever else they hold must survive a move. */
const standingSchema = z.object({ head: z.string().optional(), tree: z.string(), follows: strings });
export type Standing = z.infer<typeof standingSchema>;

const tipSchema = z.object({ head: z.string(), branch: z.string() });

/** A change of a checkout's files from the tree `from` to the tree `to`. It is stored first, so a restart finishes it. */
const moveSchema = z.object({
  path: z.string(),
  from: z.string(),
  to: z.string(),
  /** Only a clone of Goalpost's own gets another HEAD. `host` is the commit that names its submodules. */
  clone: tipSchema.extend({ host: z.string(), standing: standingSchema, base: tipSchema.optional() }).optional(),
  /** The commit that was checked out, the branch that has saved what the move drops, and the goals that leave. */
  left: z.string().optional(),
  saved: z.string().optional(),
  setAside: strings.optional(),
  /** The files are in place, and only the submodules that this commit names must still follow. */
  submodulesOf: z.string().optional(),
  /** What holds once the files of a round of review are in place. */
  start: startSchema.optional(),
});
export type Move = z.infer<typeof moveSchema>;

const choiceSchema = z.enum(["without", "anyway"]);
export type Choice = z.infer<typeof choiceSchema>;

/** A file that seemed to hold a secret. The user's choice holds only while the file has the contents `blob`. */
const suspectSchema = z.object({
  path: z.string(),
  blob: z.string(),
  isOwn: z.boolean().optional(),
  /** The id of the question that named the file, and of the goal that it was about. */
  question: z.string(),
  goalId: z.string(),
  choice: choiceSchema.optional(),
});
export type Suspect = z.infer<typeof suspectSchema>;

/** A receipt of /verify, as the comment that a tap posts on the pull request `number` of the repository at `address`. */
const commentSchema = z.object({ id: z.string(), address: z.string(), number: z.number(), body: z.string() });
export type Comment = z.infer<typeof commentSchema>;

const forgeSchema = z.object({
  /** That of the last /repo, and the chat's other repositories, newest first. */
  repository: repositorySchema.optional(),
  others: z.array(repositorySchema).default([]),
  /** By the clone's path. */
  standings: z.record(z.string(), standingSchema).default({}),
  move: moveSchema.optional(),
  start: startSchema.optional(),
  /** Oldest first. */
  works: z.array(workSchema).default([]),
  suspects: z.array(suspectSchema).optional(),
  /** Those that have not been posted, oldest first. */
  comments: z.array(commentSchema).optional(),
  /** Fingerprints of what is said only once, such as that the token cannot read a repository's checks. */
  notices: strings.optional(),
});

export const forge: Slice<z.infer<typeof forgeSchema>> = defineSlice("forge", forgeSchema);

type Editing = { record: ChatRecord };

export function repositoriesOf(record: ChatRecord): Repository[] {
  const { repository, others } = forge.of(record);
  return repository ? [repository, ...others] : [];
}

/** The chat's repository whose checkout holds `folder`. */
export function repositoryAt(record: ChatRecord, folder: string): Repository | undefined {
  const around = repositoriesOf(record).filter(({ path }) => isInside(realPath(folder), path));
  return around.sort((a, b) => b.path.length - a.path.length)[0];
}

/** The repository that the chat is in, or else that of its last /repo. */
export function repositoryOf(chat: { record: ChatRecord; folder: { path: string } }): Repository | undefined {
  return repositoryAt(chat.record, chat.folder.path) ?? forge.of(chat.record).repository;
}

export function setRepository(edit: Editing, repository: Repository): void {
  const others = repositoriesOf(edit.record).filter(({ path }) => path !== repository.path);
  const state = Object.assign(forge.in(edit), { repository, others: others.slice(0, KEPT_REPOSITORIES) });
  for (const { path } of others.slice(KEPT_REPOSITORIES)) delete state.standings[path];
}

/** Changes what is known of a repository, without making it the chat's. */
export function updateRepository(edit: Editing, repository: Repository): void {
  const state = forge.in(edit);
  if (state.repository?.path === repository.path) state.repository = repository;
  else state.others = state.others.map((other) => (other.path === repository.path ? repository : other));
}

/** Follows the host's default branch, `usual`, unless the user has picked the base. */
export function withUsualBase(repository: Repository, usual: string): Repository {
  return repository.isPicked ? repository : { ...repository, base: usual };
}

/** What a goal starts on, in words such as `main` or `pull request #12`. */
export function baseNameOf({ base, pull }: Repository): string {
  return pull ? `pull request #${pull.number}` : base;
}

export function workOf(record: ChatRecord, goalId: string | undefined): Work | undefined {
  return forge.of(record).works.find((work) => work.goalId === goalId);
}

export function updateWork(edit: Editing, goalId: string, fields: Partial<Work>): void {
  Object.assign(workOf(edit.record, goalId) ?? {}, fields);
}

/** Of several goals that went to one pull request, only the last is followed. */
export function setShipment(edit: Editing, goalId: string, shipment: Shipment): void {
  for (const { shipment: other } of forge.in(edit).works) {
    if (!other || !followingOf(other) || other.pull?.url !== shipment.pull?.url) continue;
    shipment.handled = [...new Set([...other.handled, ...shipment.handled])];
    other.state = { kind: "pushed" };
  }
  updateWork(edit, goalId, { shipment, sending: undefined });
}

export function followingOf(shipment: Shipment | undefined): Following | undefined {
  return shipment?.state.kind === "followed" ? shipment.state : undefined;
}

/** The followed pull request whose look is due first. One that is being merged has none until that step is over. */
export function nextLook(record: ChatRecord): { work: Work; at: number } | undefined {
  const looks = forge.of(record).works.flatMap((work) => {
    const following = followingOf(work.shipment);
    return following && !following.tap?.ready ? { work, at: following.nextLookAt } : [];
  });
  return looks.sort((a, b) => a.at - b.at)[0];
}

/** The goal whose merge can take its next step. */
export function nextMerge(record: ChatRecord): Work | undefined {
  return forge.of(record).works.find(({ shipment }) => followingOf(shipment)?.tap?.ready);
}

/** Where a goal of this chat was pushed to. */
export function shippedOf(
  record: ChatRecord,
  goalId: string | undefined,
): Pick<Shipment, "branch" | "pull"> | undefined {
  const { shipment } = workOf(record, goalId) ?? {};
  return shipment && { branch: shipment.branch, pull: shipment.pull };
}

/** Whether the goal's result holds changes that have not been pushed. */
export function isUnshipped({ result, shipment }: Work): boolean {
  return result !== undefined && shipment?.source !== result.tree;
}

export function waitsForShip(work: Work): boolean {
  return isUnshipped(work) && !work.isSetAside;
}

/** The start of the commit that Open PR would push now. An older button names another, and so does nothing. */
export function shownResult(record: ChatRecord, goalId: string): string {
  const isReopened = record.goal?.id === goalId && isUnfinished(record.goal);
  return isReopened ? "" : (workOf(record, goalId)?.result?.commit.slice(0, 10) ?? "");
}

/** Of several goals that went to one pull request, only the last is followed, and knows how it has ended. */
export function lastOnRequest(record: ChatRecord, work: Work | undefined): Work | undefined {
  const url = work?.shipment?.pull?.url;
  return url ? forge.of(record).works.findLast(({ shipment }) => shipment?.pull?.url === url) : undefined;
}

/** The failure of the last /ship, unless the goal has another result since, or its request has ended. */
export function failureOf(work: Work | undefined): Work["failure"] {
  const { failure, result, shipment, isSetAside } = work ?? {};
  const holds = failure?.tree === result?.tree && !isSetAside && (failure?.at ?? 0) > (shipment?.endedAt ?? 0);
  return holds ? failure : undefined;
}

/** Whether the chat's own goal has work that waits for /ship, even if that has no result yet. */
export function holdsUnshippedWork(record: ChatRecord): boolean {
  const { goal, checkpoints } = record;
  const work = workOf(record, goal?.id);
  return work ? waitsForShip(work) : Boolean(forge.of(record).repository && checkpoints && goal?.changes?.files);
}

/** Whether the goal's work is still on its way to the base, as far as the record knows. */
export function isPending(record: ChatRecord, goalId: string): boolean {
  const work = workOf(record, goalId);
  return work !== undefined && (waitsForShip(work) || followingOf(work.shipment) !== undefined);
}
