import { approvals } from "../chat/approvals.ts";
import { question } from "../chat/question.ts";
import type { Command } from "../commands/command.ts";
import { commandTable } from "../commands/table.ts";
import { digestFeature } from "../digest/feature.ts";
import { forgeFeature } from "../forge/feature.ts";
import { machinesFeature } from "../machines/feature.ts";
import { projectFeature } from "../project/feature.ts";
import { tasksFeature } from "../tasks/feature.ts";
import type { Feature } from "./feature.ts";

/** Every feature with stored state. Each loads the rest of its folder when it is first used. */
export const features: readonly Feature[] = [
  approvals,
  question,
  forgeFeature,
  projectFeature,
  tasksFeature,
  digestFeature,
  machinesFeature,
];

export const commands: readonly Command[] = commandTable(features.flatMap(({ commands = [] }) => commands));
