import { z } from "zod";
import { defineSlice } from "../chat/slice.ts";
import type { Feature } from "../features/feature.ts";

export const digestFeature: Feature = { slice: defineSlice("digest", z.object({})) };
