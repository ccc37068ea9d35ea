import { z } from "zod";
import { withoutColour } from "../../util/text.ts";
import { ENDED_NOTE } from "../../workspace/process/output.ts";
import { defineTool, type Tool } from "./tool.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;
const MAX_TIMEOUT_SECONDS = 30 * 60;

export const shellTool: Tool = defineTool({
  name: "shell",
  kind: "execute",
  description:
    "Run a shell command, starting in the project folder. " +
    `Times out after ${DEFAULT_TIMEOUT_SECONDS} s by default, ${MAX_TIMEOUT_SECONDS} at most. ` +
    "What it leaves running is ended, so start a server with background, which returns a pid at once.",
  input: z.object({
    command: z.string().min(1),
    timeout_seconds: z.number().min(0).optional(),
    background: z.boolean().optional(),
  }),
  async run({ command, timeout_seconds, background }, { workspace, signal, approve }) {
    // The shell parser is loaded now, to keep it out of the start-up time.
    const { riskOf } = await import("../../workspace/sandbox/risk.ts");
    await approve(command, riskOf(command, workspace));
    signal.throwIfAborted();
    if (background) {
      const unused = timeout_seconds ? " It has no timeout there, so kill it when you are done." : "";
      return `Started in the background with pid ${await workspace.start(command)}.${unused}`;
    }

    const seconds = Math.min(timeout_seconds || DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS);
    const { exitCode, timedOut, output: printed } = await workspace.run(command, { timeoutMs: seconds * 1000, signal });
    const output = withoutColour(printed);
    if (exitCode === 0) return { text: output || "(no output)", exitCode, failed: false };
    if (exitCode === null && output.includes(ENDED_NOTE)) return { text: output.trim(), exitCode, failed: true };
    const ending = timedOut
      ? `Timed out after ${seconds} s. Raise timeout_seconds, or use background.`
      : exitCode === null
        ? "Ended by a signal."
        : `Exit code ${exitCode}.`;
    return { text: `${output.trimEnd()}\n[${ending}]`.trimStart(), exitCode, failed: true };
  },
});
