import { z } from "zod";
import { defineSlice, type Slice } from "../chat/slice.ts";

const stateSchema = z.object({
  /** The checkout whose checks are yet to be tried, after /repo. */
  untried: z.string().optional(),
});

export const projectSlice: Slice<z.infer<typeof stateSchema>> = defineSlice("project", stateSchema);
