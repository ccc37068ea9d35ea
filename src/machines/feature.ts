import type { Feature } from "../features/feature.ts";
import { machine } from "./machine-command.ts";
import { machinesSlice } from "./state.ts";

export const machinesFeature: Feature = { slice: machinesSlice, commands: [machine] };
