import { z } from "zod";
import { GATE_ATTEMPTS, GATE_TIMEOUT_MS, type Gate } from "../goal/terms.ts";

/** A gate may take this many times as long as it did in the trial. */
const SLOWDOWN = 4;
const MINUTE_MS = 60_000;

const triedSchema = z.object({
  command: z.string(),
  purpose: z.enum(["install", "build", "lint", "test"]),
  /** With `old_failures`, the failing tests are known by name. With `fails`, no new failure could be told from the old. */
  outcome: z.enum(["passes", "old_failures", "fails", "cannot_start", "too_slow", "rewrites"]),
  timeMs: z.number(),
  tests: z.number().optional(),
  failing: z.array(z.string()).optional(),
  /** The line of its output that best says why it failed. */
  reason: z.string().optional(),
});
export type Tried = z.infer<typeof triedSchema>;

/** How a project's install and checks did on one base. */
export const surveySchema = z.object({
  tree: z.string(),
  /** A fingerprint of the commands that were to be tried. */
  plan: z.string(),
  at: z.number(),
  tried: z.array(triedSchema),
  remarks: z.array(z.string()),
});
export type Survey = z.infer<typeof surveySchema>;

/** Matches what a goal calls each kind of check. */
const NAMES = {
  test: "tests?|specs?|suite",
  lint: "lint\\w*|types?|type-?check\\w*|eslint|tsc|mypy|ruff|clippy|vet",
  build: "build|types?|tsc",
};

/** Whether the objective is to make such a check pass, as in "Make the tests pass" or "Fix the lint errors". */
function asksFor(objective: string, purpose: keyof typeof NAMES): boolean {
  const name = `(${NAMES[purpose]}|ci|checks)`;
  const ways = [
    `(failing|broken|red) (\\w+ )?${name}`,
    `(fix|repair) (all )?(the |our |my )?(unit )?${name}(?! (of|for|in) )`,
    `${name} (\\w+ ){0,2}(pass(es|ing)?|green|red|fail\\w*|broken|errors?|warnings?)`,
  ];
  return new RegExp(`\\b(${ways.join("|")})\\b`, "i").test(objective);
}

/**
 * The gates for a goal. What fails on the base must not make every goal impossible, so old failures are excused, and
 * a check that fails without naming tests is left out. Neither holds for a goal that is about those failures.
 */
export function gatesOf({ tried }: Survey, objective = ""): Gate[] {
  return tried.flatMap(({ command, purpose, outcome, timeMs, failing }) => {
    if (purpose === "install") return [];
    const timeoutMs = Math.max(GATE_TIMEOUT_MS, Math.ceil((SLOWDOWN * timeMs) / MINUTE_MS) * MINUTE_MS);
    const gate = { command, attempts: GATE_ATTEMPTS, timeoutMs };
    const isRed = outcome === "old_failures" || outcome === "fails";
    if (outcome === "passes" || (isRed && asksFor(objective, purpose))) return gate;
    return outcome === "old_failures" ? { ...gate, oldFailures: failing } : [];
  });
}
