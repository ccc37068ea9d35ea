import type { RequestPermissionRequest, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { Refusal } from "../../util/errors.ts";
import { riskOf } from "../../workspace/sandbox/risk.ts";
import type { ReportedCall } from "./reported-calls.ts";
import { hasTools, type Run } from "./run.ts";

const HARMLESS = ["read", "search", "think", "fetch"];

/** Puts the agent's own tool call through the same approvals as the built-in agent's. */
export async function isAllowed(run: Run, call: ReportedCall): Promise<boolean> {
  // The agent must not switch to a mode in which it acts without asking.
  if (!hasTools(run) || call.kind === "switch_mode") return false;
  if (HARMLESS.includes(call.kind) && !call.isCommand) return true;
  try {
    if (call.isCommand) await run.approve(call.summary, riskOf(call.summary, run.workspace));
    else if (call.paths.length > 0) await run.approve(`write ${call.summary}`, await riskOfWriting(run, call.paths));
    else await run.approve(call.summary, "the agent asks for it, and Goalpost cannot tell what it does");
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

function riskOfWriting({ workspace }: Run, paths: readonly string[]): Promise<string | undefined> {
  return Promise.all(paths.map((path) => workspace.resolve(path, "write"))).then(
    () => undefined,
    () => "it lies outside the project",
  );
}

/** Picks the option by kind, since ids differ by agent. An "always" option would stop the agent from asking again. */
export function answerWith(
  { options }: RequestPermissionRequest,
  decision: "allow" | "reject" | "cancel",
): RequestPermissionResponse {
  const option = options.find(({ kind }) => kind === `${decision}_once`);
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}
