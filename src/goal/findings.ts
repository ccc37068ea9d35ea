import { z } from "zod";

export const gradeSchema = z.enum(["proven", "unproven", "doubtful", "failed"]);
export type Grade = z.infer<typeof gradeSchema>;

const LISTED = 10;

/** The first few names of a list, and its length. */
const namesSchema = z.object({ first: z.array(z.string()), count: z.number() });
export type Names = z.infer<typeof namesSchema>;

export function namesOf(all: Iterable<string>): Names {
  const names = [...new Set(all)];
  return { first: names.slice(0, LISTED), count: names.length };
}

/** Lines of a file that the work has taken out, and put in. `line` is where the first of them stands. */
const excerptSchema = z.object({
  path: z.string(),
  line: z.number(),
  before: z.array(z.string()),
  after: z.array(z.string()),
  /** Of all the lines, where only the first few are here. */
  digest: z.string().optional(),
});
export type Excerpt = z.infer<typeof excerptSchema>;

const command = z.string();
const oldTest = { excerpt: excerptSchema, test: z.string().optional() };

/** Reasons not to believe that the gates pass because the work is right. */
const doubtSchema = z.discriminatedUnion("kind", [
  /** An old test asks for less, is gone from its file, or failed on the base and was then edited. */
  z.object({ kind: z.enum(["loosened", "removed", "rewritten"]), ...oldTest }),
  z.object({ kind: z.enum(["skipped", "not_run", "failure_ignored", "check_failed"]), command, tests: namesSchema }),
  /** The gate fails once these files are put back. */
  z.object({
    kind: z.enum(["needs_tests", "needs_settings", "needs_ignored"]),
    command,
    tests: namesSchema,
    paths: namesSchema,
    excerpts: z.array(excerptSchema),
  }),
  z.object({ kind: z.enum(["suppressed", "knows_runner", "special_case", "swapped"]), excerpt: excerptSchema }),
  z.object({ kind: z.enum(["more_doubts"]), count: z.number(), digest: z.string() }),
  z.object({ kind: z.enum(["not_checked", "refused"]), reason: z.string() }),
]);
export type Doubt = z.infer<typeof doubtSchema>;

export const findingSchema = z.discriminatedUnion("kind", [
  ...doubtSchema.options,
  /** The command fails on the base and passes on the result. `tests` is empty where none could be named. */
  z.object({ kind: z.literal("fixed"), command, tests: namesSchema }),
  /** An intended change of behaviour: the old test passed on the base, and the new one fails there. */
  z.object({ kind: z.literal("changed"), ...oldTest }),
  z.object({ kind: z.enum(["gate_failed", "still_failing"]), command, tests: namesSchema }),
  /** An excused failure in the gate may have kept these steps from running, or hidden that they fail. */
  z.object({ kind: z.literal("cut_off"), command, steps: namesSchema }),
  /** A new suppression of one rule, which the gates do not need. */
  z.object({ kind: z.literal("suppressed_elsewhere"), excerpt: excerptSchema }),
  z.object({ kind: z.literal("more_changed"), count: z.number() }),
  z.object({ kind: z.literal("flaky"), tests: namesSchema }),
  /** Source has changed, and the gates pass without that change. */
  z.object({ kind: z.literal("no_evidence") }),
  z.object({ kind: z.enum(["unread", "fresh_copy"]), command }),
  z.object({ kind: z.literal("unseen"), paths: namesSchema }),
  z.object({ kind: z.literal("withdrawn"), command, reason: z.string() }),
]);
export type Finding = z.infer<typeof findingSchema>;

const DOUBT_KINDS = new Set<string>(doubtSchema.options.flatMap(({ shape }) => shape.kind.options));

export function isDoubt(finding: Finding): finding is Doubt {
  return DOUBT_KINDS.has(finding.kind);
}

export function isCutOff(findings: readonly Finding[]): boolean {
  return findings.some(({ kind }) => kind === "cut_off");
}

export function gradeOf(findings: readonly Finding[]): Grade {
  if (findings.some(({ kind }) => kind === "gate_failed")) return "failed";
  if (findings.some(isDoubt)) return "doubtful";
  if (isCutOff(findings)) return "unproven";
  return findings.some(({ kind }) => kind === "fixed") ? "proven" : "unproven";
}
