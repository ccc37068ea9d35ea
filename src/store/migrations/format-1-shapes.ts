import { z } from "zod";

// What the migration reads of format 1. Every other field passes through unchanged.

const anything = z.unknown().optional();
const [text, number, flag] = [z.string().optional(), z.number().optional(), z.boolean().optional()];
const object = z.looseObject({}).optional();

const goalSchema = z.looseObject({
  ...{ id: z.string(), status: z.string(), reason: z.string(), seen: anything, approval: object },
  ...{ createdAt: z.number(), updatedAt: z.number(), statusAt: number, spent: z.looseObject({ turns: z.number() }) },
  proof: z.looseObject({ warnings: z.array(z.string()), isTested: flag }).optional(),
});
export type OldGoal = z.infer<typeof goalSchema>;

const repositorySchema = z.looseObject({ address: z.string(), path: z.string() });
export type OldRepository = z.infer<typeof repositorySchema>;

export const recordSchema = z.looseObject({
  goal: goalSchema.optional(),
  pastGoals: z.array(z.looseObject({ sequence: number })),
  inbox: z.array(z.looseObject({ id: z.string() })),
  turn: z
    .looseObject({ kind: z.string(), snapshot: text, claim: z.looseObject({ approval: object }).optional() })
    .optional(),
  checkpoints: z
    .looseObject({
      baseline: text,
      undone: text,
      undoing: z.looseObject({ id: z.string(), snapshot: text }).optional(),
    })
    .optional(),
  repository: repositorySchema.optional(),
  shipment: z.looseObject({ following: object }).optional(),
  schedules: z.array(z.looseObject({ place: z.string() })).optional(),
  ...{ seen: z.array(z.string()), traceCount: z.number(), machine: text, isPinned: flag, task: object },
});
export type OldRecord = z.infer<typeof recordSchema>;

export const archivedSchema = z.object({
  sequence: z.number(),
  value: z.looseObject({ goal: goalSchema, shipment: object }),
});

export const traceSchema = z.object({
  sequence: z.number(),
  value: z.looseObject({
    ...{ kind: z.string(), turn: number, message: text, before: text, after: text },
    calls: z.array(z.looseObject({ tool: z.string() })),
  }),
});
export type OldTrace = z.infer<typeof traceSchema>["value"];
