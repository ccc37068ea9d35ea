import { z } from "zod";

export const GATE_ATTEMPTS = 3;
export const GATE_TIMEOUT_MS = 5 * 60_000;
/** How many checks the judge may give in one verdict, and how many a goal keeps. */
export const MAX_CHECKS = { inVerdict: 3, kept: 6 };
export const MAX_CONTRACT_LENGTH = 16_000;
export const MAX_GATE_TIMEOUT_MS = 2 * 3_600_000;
export const MAX_GATES = 10;
export const MAX_PLAN_STEPS = 20;
export const MAX_SUBGOALS = 30;
export const TURN_BACKSTOP = 100;
export const UNLIMITED = -1;

export const gateSchema = z.object({
  command: z.string(),
  attempts: z.number(),
  timeoutMs: z.number(),
  /** Tests that failed at the start. The user has agreed that the gate passes as long as no others fail. */
  oldFailures: z.array(z.string()).optional(),
  /** The check of a plan's step. */
  isOfStep: z.boolean().optional(),
});
export type Gate = z.infer<typeof gateSchema>;

const limitsSchema = z.object({
  turns: z.number().optional(),
  /** May be `UNLIMITED`. */
  tokens: z.number().optional(),
  timeMs: z.number().optional(),
  /** In dollars. */
  cost: z.number().optional(),
});
export type Limits = z.infer<typeof limitsSchema>;

/** What a goal is judged by, as the user wrote it. */
export const contractSchema = z.object({
  objective: z.string(),
  outcome: z.string().optional(),
  verify: z.string().optional(),
  constraints: z.string().optional(),
  boundaries: z.string().optional(),
  stopWhen: z.string().optional(),
  gates: z.array(gateSchema),
  /** From the project's defaults. Runs before the gates on a fresh copy of the delivered files. */
  setup: gateSchema.optional(),
  /** From the project's defaults. The pull request is opened as soon as the goal is complete. */
  ship: z.literal("auto").optional(),
  protect: z.array(z.string()),
  skills: z.array(z.string()),
  limits: limitsSchema,
});
export type Contract = z.infer<typeof contractSchema>;

export function plainContract(objective: string): Contract {
  return { objective, gates: [], protect: [], skills: [], limits: {} };
}

/** The prose fields with their labels, in the order they are shown. */
export const PROSE_FIELDS = [
  ["outcome", "Outcome"],
  ["verify", "Verify"],
  ["constraints", "Constraints"],
  ["boundaries", "Boundaries"],
  ["stopWhen", "Stop when"],
] as const;

export const verdictSchema = z.object({
  verdict: z.enum(["done", "continue", "blocked", "wait"]),
  reason: z.string(),
  wait: z.object({ process: z.number().optional(), seconds: z.number().optional() }).optional(),
  criteria: z.array(z.object({ criterion: z.string(), met: z.boolean(), evidence: z.string() })),
  /** Commands that exit 0 exactly when the work is right. */
  checks: z.array(z.string()).optional(),
  /** Earlier checks that the judge takes back. */
  withdrawn: z.array(z.object({ check: z.string(), reason: z.string() })).optional(),
});
export type Verdict = z.infer<typeof verdictSchema>;

/** The terms that every goal in a folder gets. */
export const defaultsSchema = contractSchema.pick({ setup: true, ship: true, gates: true, protect: true });
export type Defaults = z.infer<typeof defaultsSchema>;

export const planStepSchema = z.object({
  title: z.string(),
  detail: z.string().optional(),
  check: gateSchema,
  /** The check need not pass at the plan's end, since a later step undoes what it asks for. */
  isTemporary: z.boolean().optional(),
});
export type PlanStep = z.infer<typeof planStepSchema>;

/** A change of terms that the agent suggests. Only the user can accept a proposal. */
export const proposalSchema = z.object({
  id: z.string(),
  /** When the proposal was made. */
  at: z.number().optional(),
  objective: z.string().optional(),
  gate: gateSchema.optional(),
  /** The command of the gate that makes way for `gate`. */
  replaces: z.string().optional(),
  protect: z.array(z.string()).optional(),
  subgoal: z.string().optional(),
  /** All steps of the plan that are not done. */
  steps: z.array(planStepSchema).optional(),
});
export type Proposal = z.infer<typeof proposalSchema>;
