import type { Message, ModelRequest, Usage } from "../model/model.ts";
import type { Workspace } from "../workspace/types.ts";
import type { Tool, ToolContext, ToolKind } from "./tools/tool.ts";

/** Whatever does the work of a turn. The worker and the judge are both one, with different instructions and tools. */
export interface Agent {
  /** Without this, a limit in dollars cannot be kept. */
  readonly reportsCost: boolean;
  /** The agent can change files without asking first, at any moment of its turn. */
  readonly hasOwnTools?: boolean;
  /** Rejects with the signal's reason when aborted, and with a `ModelError` when the provider fails. */
  run(turn: Turn, host: TurnHost, signal: AbortSignal): Promise<TurnResult>;
}

export interface Turn extends Pick<ModelRequest, "answerSchema" | "attempts"> {
  /** Running a turn again with the same id carries on from where its history ends. */
  id: string;
  instructions: string;
  prompt: string;
  /** The user's own words in the prompt. */
  said?: string;
  workspace: Workspace;
  tools: readonly Tool[];
  maxSteps: number;
  /** One model call, and no tool runs. The tools stay listed, so that the provider's cache still hits. */
  wordsOnly?: boolean;
  /** The agent judges or drafts, so `workspace` is a copy unless the agent gets no tools. */
  isReview?: boolean;
  /** What is left of the goal's cost limit. */
  dollarsLeft?: number;
  /** A first request that is too long fails instead of being cut, since only its author knows what may go. */
  isPromptWhole?: boolean;
}

/** What an agent may ask of whoever runs it. */
export interface TurnHost extends Pick<ToolContext, "approve"> {
  history: History;
  /** In tokens. It belongs to the conversation, and is lowered when the provider says so. */
  window: { size: number };
  /** The agent waits for it, and ends the turn with what it throws. */
  emit(event: AgentEvent): Promise<void> | void;
  /** Asked after each batch of tools, before the next model call. */
  mayContinue(): Promise<boolean>;
  /** Lets other chats work until `wait` is over. */
  idle?(wait: Promise<void>): Promise<void>;
  /** Waits out a rate limit, if the host would rather do that than have the turn fail. */
  waitForProvider?(waitMs: number, reason: string): Promise<void>;
  /** What the model must still know, word for word, after a compaction. */
  reminder(): Promise<string>;
}

export type AgentEvent =
  | { type: "usage"; usage: Usage }
  /** A piece of the reply, as it is written. */
  | { type: "text"; text: string }
  /** Something that the user should know, and that is not the agent's own words. */
  | { type: "notice"; text: string }
  /** The agent's own checklist, in Markdown. */
  | { type: "plan"; text: string }
  /** What runs now, such as `thinking` or `shell: npm test`. With `call`, a tool call has begun. */
  | { type: "activity"; text: string; call?: StartedCall }
  /** A call has ended. A turn that carries on after a restart first repeats the calls it had already made. */
  | { type: "call"; call: CallRecord };

export interface TurnResult {
  /** When an installed agent had no call under way. */
  quietTimes?: [from: number, to: number][];
  ending: "finished" | "ended_by_tool" | "yielded" | "step_limit" | "looping";
  /** What the model said at the end of this turn; may be empty. */
  reply: string;
}

/** A conversation that is stored before each method resolves. */
export interface History {
  readonly messages: readonly Message[];
  append(message: Message): Promise<void>;
  replace(messages: readonly Message[]): Promise<void>;
}

/** A tool call as the runtime saw it, for the judge and the trace. */
export interface CallRecord {
  tool: string;
  kind: ToolKind;
  /** The command or path, else the arguments. */
  summary: string;
  /** The end of the result; at most 1,000 characters. */
  output: string;
  failed: boolean;
  exitCode?: number | null;
  /** An installed agent ran it, and this is what it says of it. */
  isReported?: boolean;
  /** Set by the host, which has the checkpoints. */
  changedFiles?: boolean;
  /** Equal for the same call with the same result, timings aside. */
  fingerprint: string;
}

export type StartedCall = Pick<CallRecord, "tool" | "kind" | "summary">;

/** A conversation that lasts for one turn, and is stored nowhere. */
export function freshHistory(): History {
  const messages: Message[] = [];
  return {
    messages,
    append: async (message) => void messages.push(message),
    replace: async (others) => void messages.splice(0, messages.length, ...others),
  };
}
