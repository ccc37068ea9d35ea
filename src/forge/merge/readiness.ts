import { literal } from "../../util/markdown.ts";
import { namesOfChecks } from "../follow/checks.ts";
import type { Look } from "../follow/look.ts";
import { checksThat, type View } from "../follow/view.ts";
import type { Pull } from "../hosts/forge.ts";
import { isUnshipped } from "../state.ts";
import { namesOf } from "../wording.ts";

/** A commit without checks may yet get some. So may one that lacks a check of the commit before, for longer. */
const WAIT_FOR_CHECKS_MS = { any: 2 * 60_000, expected: 30 * 60_000 };

/**
 * Why a pull request cannot be merged now, in a plain sentence. A wait of the kind `pending` ends by itself, and one of
 * the kind `people` comes only once the checks have passed.
 */
export interface Wait {
  kind: "work" | "pending" | "people";
  why: string;
}

export function waitOf(current: Look, view: View): Wait | undefined {
  const waits = [
    ["work", whyUnfit(current, view)],
    ["pending", whyPending(current, view)],
    ["people", whyElsewhere(current, view.pull) ?? whyUnapproved(view)],
  ] as const;
  const [kind, why] = waits.find(([, reason]) => reason) ?? [];
  return kind && why ? { kind, why } : undefined;
}

function whyUnfit({ work, shipment }: Look, view: View): string | undefined {
  const failed = checksThat(view, "failed");
  if (isUnshipped(work)) return "The goal has newer work, which /ship pushes.";
  if (!(shipment.isProven ?? !shipment.pull?.isDraft)) return "What was pushed is not proven, so it went as a draft.";
  if (view.conflict) return `It conflicts with ${view.pull.base} in ${namesOf(view.conflict.conflicts)}.`;
  if (failed.length > 0) return `A check has failed: ${namesOfChecks(failed)}.`;
  return shipment.under && `It stands on ${shipment.under.branch}, whose request must be merged first.`;
}

function whyPending({ chat }: Look, view: View): string | undefined {
  const { head, checks, unread, rules } = view;
  const [running, age] = [checksThat(view, "pending"), Date.now() - head.since];
  const missing = head.expected.filter((name) => !head.checks.includes(name)).map((name) => ({ name }));
  if (running.length > 0) return `It waits for ${namesOfChecks(running)}.`;
  if (missing.length > 0 && age < WAIT_FOR_CHECKS_MS.expected)
    return `It waits for ${namesOfChecks(missing)} to start.`;
  if (checks.length === 0 && age < Math.min(WAIT_FOR_CHECKS_MS.any, chat.settings.git.pollMs))
    return "It waits to see whether any check starts.";
  if (unread.length > 0 && rules.hasUnpassedCheck) return "It waits for a check that the token cannot read.";
  return rules.isUnsettled ? "It waits for the host to say whether it may be merged." : undefined;
}

/** Another branch would also get all that the goal's base has and it lacks. */
export function whyElsewhere({ repository }: Look, { base }: Pull): string | undefined {
  if (base === repository.base) return undefined;
  return `It was made for ${repository.base}, and now goes into ${base}. Point it back, or merge it on the host.`;
}

function whyUnapproved({ pull, rules }: View): string | undefined {
  if (pull.isDraft) return "It is marked as a draft on the host.";
  if (rules.changesAskedBy.length > 0)
    return `It waits for ${rules.changesAskedBy.join(" and ")}, who asked for changes.`;
  return rules.barred ?? (rules.waitsFor && `It waits for ${rules.waitsFor}.`);
}

/** The checks and the reviews, as a line of Markdown each. */
export function describeChecksAndReviews(view: View): string[] {
  const [failed, running, passed] = (["failed", "pending", "passed"] as const).map((state) => checksThat(view, state));
  const { approvedBy, changesAskedBy } = view.rules;
  const checks = [
    failed?.length && `${namesOfChecks(failed)} failed`,
    running?.length && `${namesOfChecks(running)} not finished`,
    passed?.length && `${passed.length} passed`,
    view.unread.length > 0 && "some cannot be read",
  ];
  const reviews = [
    changesAskedBy.length > 0 && `changes asked for by ${changesAskedBy.join(", ")}`,
    approvedBy.length > 0 && `approved by ${approvedBy.join(", ")}`,
  ];
  return Object.entries({ Checks: checks, Reviews: reviews }).map(
    ([name, parts]) => `${name}: ${literal(parts.filter(Boolean).join("; ") || "none")}`,
  );
}

/** The lines for /goal status. */
export function describeView(current: Look, view: View): string[] {
  return [...describeChecksAndReviews(view), literal(waitOf(current, view)?.why ?? "It is ready for /merge.")];
}
