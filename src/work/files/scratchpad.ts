import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type Claim, type Goal, tokenBudget } from "../../goal/goal.ts";
import { UNLIMITED } from "../../goal/terms.ts";
import { codeOf } from "../../util/errors.ts";
import { cutBetweenCharacters, head, oneLine } from "../../util/text.ts";
import type { Workspace } from "../../workspace/types.ts";

const PLAN_BYTES = 8000;
const GOAL_FILE_BYTES = 200_000;

const goalFileSchema = z.object({ status: z.string(), blocked_reason: z.string().optional().catch(undefined) });

export function readPlan({ scratchpad }: Workspace): string {
  return readAgentsFile(join(scratchpad, "PLAN.md"), PLAN_BYTES);
}

/** A new goal must not inherit the previous goal's plan, but keeps a plan from the turn that created the goal. */
export function retirePlan({ scratchpad }: Workspace, { createdAt }: Goal): void {
  const path = join(scratchpad, "PLAN.md");
  try {
    if (lstatSync(path).mtimeMs < createdAt) renameSync(path, join(scratchpad, "PLAN.previous.md"));
  } catch (error) {
    if (codeOf(error) !== "ENOENT") rmSync(path, { force: true, recursive: true });
  }
}

export function goalFileOf(goal: Goal): Record<string, unknown> {
  const { contract, status, spent } = goal;
  const budget = tokenBudget(goal) ?? UNLIMITED;
  return { objective: contract.objective, status, budget, round: spent.turns, tokens_used: spent.tokens };
}

export function writeGoalFile({ scratchpad }: Workspace, goal: Goal | undefined): void {
  replace(scratchpad, "GOAL.json", goal && `${JSON.stringify(goalFileOf(goal), null, 2)}\n`);
}

export function writePlan({ scratchpad }: Workspace, checklist: string): void {
  if (checklist) replace(scratchpad, "PLAN.md", head(checklist, PLAN_BYTES));
}

/** Replaces whatever is at the path, even a folder or a link that leads elsewhere. */
function replace(scratchpad: string, name: string, text: string | undefined): void {
  const path = join(scratchpad, name);
  rmSync(path, { force: true, recursive: true });
  if (text === undefined) return;
  mkdirSync(scratchpad, { recursive: true });
  writeFileSync(path, text, { flag: "wx" });
}

export function readGoalFileClaim({ scratchpad }: Workspace, revision: number): Claim | undefined {
  try {
    const written = goalFileSchema.parse(JSON.parse(readAgentsFile(join(scratchpad, "GOAL.json"), GOAL_FILE_BYTES)));
    if (written.status === "complete") return { kind: "complete", revision };
    if (written.status !== "blocked") return undefined;
    return { kind: "obstacle", reason: oneLine(written.blocked_reason ?? "the agent reports an obstacle", 1000) };
  } catch {
    return undefined;
  }
}

function readAgentsFile(path: string, limit: number): string {
  return new TextDecoder().decode(readSmall(path, limit));
}

/** The agent controls these files, so a link is not followed and a pipe is not waited for. */
export function readSmall(path: string, limit: number): Buffer {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const bytes = Buffer.alloc(Math.min(limit + 1, fstatSync(descriptor).size));
    return cutBetweenCharacters(bytes.subarray(0, readSync(descriptor, bytes)), limit);
  } catch {
    return Buffer.alloc(0);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
