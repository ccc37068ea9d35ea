import { z } from "zod";

export const FOLLOWED_DAYS = 14;
export const MAX_REOPENINGS = 3;
export const STUCK_AFTER_HOURS = 6;

const strings = z.array(z.string());

/** What is known of the branch's newest commit. */
const headSchema = z.object({
  commit: z.string(),
  since: z.number(),
  /** Since when every look has found it waiting for its checks or its host. */
  pendingSince: z.number().optional(),
  /** The commit that Goalpost's push has replaced. A host goes on showing it for a moment. */
  replaced: z.string().optional(),
  /** The names of its checks, and those of the commit before, which are likely to come. */
  checks: strings,
  expected: strings,
  /** The failed checks for which the agent has changed nothing, each with the run that was to be repeated. */
  reruns: z.array(z.object({ key: z.string(), id: z.string(), at: z.number(), isRaised: z.boolean() })),
});
export type Head = z.infer<typeof headSchema>;

/** A thread that the agent may answer. `key` is that of the newest remark in it. */
const askedSchema = z.object({ thread: z.string(), key: z.string(), source: z.string(), isQuestion: z.boolean() });
export type Asked = z.infer<typeof askedSchema>;

export const replySchema = askedSchema.pick({ thread: true, key: true }).extend({ text: z.string() });

/** The user's tap on Merge. It holds for the work in `commit`, with any newer base and with nothing else. */
const tapSchema = z.object({
  commit: z.string(),
  until: z.number(),
  steps: z.number(),
  failures: z.number().optional(),
  /** The tree of the branch and the base together that the gates have passed on. */
  proven: z.string().optional(),
  /** Present once a look has found this head ready, until the merge has taken its next step. */
  ready: z.object({ at: z.number(), head: z.string(), needsNewestBase: z.boolean() }).optional(),
});
export type Tap = z.infer<typeof tapSchema>;

export const followingSchema = z.object({
  kind: z.literal("followed"),
  until: z.number(),
  nextLookAt: z.number(),
  failures: z.number(),
  /** The rounds since the user's last /ship or /revise: those that count towards the limit, and all of them. */
  reopened: z.number(),
  rounds: z.number().optional(),
  /** The round that the agent is at work on. Its `keys` count as handled only once it has ended. */
  round: z
    .object({
      keys: strings,
      isCounted: z.boolean(),
      needsNewestBase: z.boolean(),
      hasConflict: z.boolean().optional(),
      asked: z.array(askedSchema),
    })
    .optional(),
  /** The keys of the feedback for which the goal could not reopen, and how often the user has been told of some. */
  raised: strings.optional(),
  told: z.number().optional(),
  head: headSchema.optional(),
  /** The lines on checks and reviews for /goal status, as of the last look. */
  status: strings.optional(),
  /** What the merge waited for at the last look, as the last line of `status` says in words. */
  wait: z.enum(["work", "pending", "people"]).optional(),
  /** When the newest Merge button was sent, and whether it takes other people's commits too. */
  offer: z.object({ at: z.number(), hasOthersCommits: z.boolean() }).optional(),
  /** The heads that the newest Merge button holds for. They differ only in their base. */
  offered: strings.optional(),
  /** The last reason for a wait that the user has been told of. */
  toldWait: z.string().optional(),
  tap: tapSchema.optional(),
});
export type Following = z.infer<typeof followingSchema>;

export function startFollowing(now: number, firstPauseMs: number): Following {
  const until = now + FOLLOWED_DAYS * 86_400_000;
  return { kind: "followed", until, nextLookAt: now + firstPauseMs, reopened: 0, failures: 0 };
}

/** The lines of Markdown that belong above any Merge button. */
export function warningsBeforeMerge({ offer, raised }: Pick<Following, "offer" | "raised">): string[] {
  return [
    ...(offer?.hasOthersCommits
      ? ["⚠ Somebody has pushed to it since its receipt. Merge takes their commits too, if they pass the proof."]
      : []),
    ...(hasOpenComments({ raised }) ? ["⚠ It has comments that the agent has not dealt with."] : []),
  ];
}

/** Reviewers have written something for which the goal could not reopen. */
export function hasOpenComments({ raised = [] }: Pick<Following, "raised">): boolean {
  return raised.some((key) => !/^(check|conflict) /.test(key));
}

/** The head has waited too long for its checks or its host. */
export function isOverdue(head: Head | undefined, now: number): boolean {
  return now > (head?.pendingSince ?? now) + STUCK_AFTER_HOURS * 3_600_000;
}

export function headAfter(before: Head | undefined, commit: string, now: number): Head {
  if (before?.commit === commit) return before;
  const expected = before?.checks.length ? before.checks : (before?.expected ?? []);
  return { commit, since: now, pendingSince: now, checks: [], expected, reruns: [] };
}

/** The head once Goalpost itself has pushed `commit`. */
export function headAfterPush(before: Head | undefined, commit: string, now: number): Head {
  return before?.commit === commit ? before : { ...headAfter(before, commit, now), replaced: before?.commit };
}

/** What a /ship keeps of the following so far. Only the user's own /ship starts the count of rounds again. */
export function carriedOver(
  before: Following | undefined,
  { commit, isNew, isAutomatic, now }: { commit: string; isNew: boolean; isAutomatic: boolean; now: number },
): Partial<Following> {
  const { head, round, status, wait, offer, offered, toldWait, tap, reopened = 0, rounds } = before ?? {};
  return {
    round,
    ...(isAutomatic && { reopened, rounds }),
    ...(isNew ? { head: headAfterPush(head, commit, now) } : { head, status, wait, offer, offered, toldWait, tap }),
  };
}
