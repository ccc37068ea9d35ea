import { z } from "zod";
import { defineSlice, type Slice } from "../chat/slice.ts";

const stateSchema = z.object({
  /** The chat's tasks and scheduled runs stay on the chat's own machine. */
  isPinned: z.boolean().optional(),
  /** Only in a stand-in's record: the machine that the chat has been told is away. */
  toldAway: z.string().optional(),
});

export const machinesSlice: Slice<z.infer<typeof stateSchema>> = defineSlice("machines", stateSchema);
