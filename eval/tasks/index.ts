import type { Task } from "../task.ts";
import { BUILDS } from "./builds.ts";
import { FIXES } from "./fixes.ts";

export const TASKS: Task[] = [...FIXES, ...BUILDS];
