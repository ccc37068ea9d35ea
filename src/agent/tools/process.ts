import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { oneLine, withoutColour } from "../../util/text.ts";
import type { ProcessInfo } from "../../workspace/types.ts";
import { defineTool, type Tool } from "./tool.ts";

const COMMAND_CHARACTERS = 200;

export const processTool: Tool = defineTool({
  name: "process",
  kind: "other",
  description: "List your background processes, or read the latest output of one, or kill one.",
  input: z.object({ action: z.enum(["list", "output", "kill"]), pid: z.int().optional() }),
  async run({ action, pid }, { workspace: { processes } }) {
    if (action === "list") return processes.list().map(describe).join("\n") || "No background processes.";
    if (pid === undefined) throw new Refusal(`The action ${action} needs a pid. The action list shows them.`);
    if (action === "kill") {
      await processes.kill(pid);
      return `Process ${pid} has ended.`;
    }
    // The state is read first, so that "exited" never comes with output from before the end.
    const state = processes.list().filter((process) => process.pid === pid);
    return [...state.map(describe), withoutColour(await processes.output(pid)) || "(no output)"].join("\n");
  },
});

function describe({ pid, command, running, exitCode }: ProcessInfo): string {
  const ending = typeof exitCode === "number" ? `exited with code ${exitCode}` : "ended by a signal";
  return `pid ${pid}, ${running ? "running" : ending}: ${oneLine(command, COMMAND_CHARACTERS)}`;
}
