import type {
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import PQueue from "p-queue";
import { withoutThinking } from "../../model/thinking.ts";
import { messageOf } from "../../util/errors.ts";
import { tail } from "../../util/text.ts";
import type { CallRecord, TurnResult } from "../agent.ts";
import { activityOf, LoopWatch, recordOf } from "../call-log.ts";
import { lastWords } from "../messages.ts";
import { EndOfTurn, type Tool, type ToolResult } from "../tools/tool.ts";
import { answerWith, isAllowed } from "./permissions.ts";
import { QuietTimes } from "./quiet-times.ts";
import { ReportedCall } from "./reported-calls.ts";
import { hasTools, type Run } from "./run.ts";
import type { Spend } from "./spend.ts";
import { namesOneOf } from "./tool-server.ts";

const MAX_REPLY_LENGTH = 200_000;
/** An agent that only talks makes no tool calls to be counted, so its updates have a limit too. */
const MAX_UPDATES = 500_000;
/** A turn without tools has one call refused, and ends at the next. */
const CALLS_WITHOUT_TOOLS = 2;
const MAX_OPEN_CALLS = 100;
const TOO_LATE: ToolResult = { text: "Not run: the turn is over.", failed: true };

/** Follows one prompt of an installed agent. It deals with one thing at a time, so no call starts once the turn should end. */
export class Work {
  ending: TurnResult["ending"] | undefined;
  /** Resolves when the turn should end early, and rejects with what the host has thrown. */
  readonly interrupted: Promise<void>;
  /** When a plan's usage limit ends, if the agent has said so. */
  resetsAt: number | undefined;
  steps = 0;
  wasDenied = false;
  /** The agent has ended its turn by itself. What it still reports counts, but does not change the ending. */
  isAnswered = false;
  readonly quiet = new QuietTimes();
  private interrupt: (error?: unknown) => void = () => {};
  private readonly queue = new PQueue({ concurrency: 1 });
  private readonly open = new Map<string, ReportedCall>();
  private readonly closed = new Set<string>();
  private readonly loops = new LoopWatch();
  /** The agent's text, in the parts that its tool calls divide it into. */
  private readonly parts = [{ text: "", isAnswer: false }];
  private updates = 0;
  private admitsCalls = true;

  constructor(
    private readonly run: Run,
    private readonly spend: Spend,
  ) {
    this.interrupted = new Promise((resolve, reject) => {
      this.interrupt = (error) => (error ? reject(error) : resolve());
    });
    this.interrupted.catch(() => {});
  }

  /** `goalpost` while the agent waits for an approval or for one of our tools. */
  get waitsFor(): "goalpost" | "tool" | "model" {
    return this.queue.pending > 0 ? "goalpost" : this.open.size > 0 ? "tool" : "model";
  }

  get reply(): string {
    return lastWords(this.parts.map((part) => ({ ...part, text: withoutThinking(part.text) })));
  }

  /** Whether the agent has yet to send its closing words, or the end of a call. */
  get isIncomplete(): boolean {
    return !this.parts.at(-1)?.text || [...this.open.values()].some(({ status }) => status === "in_progress");
  }

  take(update: SessionUpdate): void {
    if ("toolCallId" in update)
      this.quiet.noteCall(update.toolCallId, update.status === "completed" || update.status === "failed");
    if (++this.updates > MAX_UPDATES) this.end("step_limit");
    else void this.inOrder(() => this.apply(update));
  }

  async permit(request: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    if (!this.admitsCalls) return answerWith(request, "cancel");
    this.quiet.noteCall(request.toolCall.toolCallId, false);
    const decision = await this.inOrder(async () => {
      const call = this.callOf(request.toolCall);
      if (this.ending) return "cancel";
      // Our own tools ask for themselves.
      call.isDenied = !this.isOurs(call) && !(await isAllowed(this.run, call));
      this.wasDenied ||= call.isDenied;
      return call.isDenied ? "reject" : "allow";
    });
    return answerWith(request, decision ?? "cancel");
  }

  async callTool(tool: Tool, input: unknown, left: AbortSignal): Promise<ToolResult> {
    const { run } = this;
    if (!this.admitsCalls) return TOO_LATE;
    this.quiet.noteCall(left, false);
    const result = await this.inOrder(async () => {
      if (this.ending || !hasTools(run)) return undefined;
      const call = { id: "", name: tool.name, arguments: JSON.stringify(input) };
      const last = this.parts.findLast(({ text }) => text.trim());
      if (last && tool.accompaniesReply && this.parts.indexOf(last) >= this.parts.length - 2) last.isAnswer = true;
      await run.emit(activityOf(call, tool));
      const signal = AbortSignal.any([run.signal, left]);
      const outcome = await tool
        .run(input, { ...run, signal })
        .catch((error): ToolResult => ({ text: messageOf(error), failed: true, endsTurn: error instanceof EndOfTurn }));
      const capped = { ...outcome, text: await run.workspace.capOutput(outcome.text) };
      if (outcome.endsTurn) this.end("ended_by_tool");
      await this.afterCall(recordOf(call, capped, run.tools));
      return capped;
    });
    this.quiet.noteCall(left, true);
    return result ?? TOO_LATE;
  }

  /** Call once the agent has answered the prompt. */
  admitNoMore(): void {
    this.admitsCalls = false;
  }

  /** Asks the host whether to go on, unless a call is under way. */
  lookUp(): void {
    if (this.waitsFor === "model") void this.inOrder(() => this.considerEnding());
  }

  /** Call once the process has ended. */
  async finish(): Promise<void> {
    await this.queue.onIdle();
    const unfinished = [...this.open.values()].filter(
      (call) => !this.isOurs(call) && (call.status !== "pending" || call.isDenied || this.run.signal.aborted),
    );
    for (const call of unfinished) await this.run.emit({ type: "call", call: call.record() });
  }

  /** A reason to end the turn that is found after the agent has finished by itself changes nothing. */
  end(ending: TurnResult["ending"]): void {
    if (this.isAnswered) return;
    this.ending ??= ending;
    this.interrupt();
  }

  private inOrder<Result>(task: () => Promise<Result>): Promise<Result | undefined> {
    return this.queue.add(task).catch((error) => {
      if (error instanceof EndOfTurn) this.end("ended_by_tool");
      else {
        this.ending ??= "yielded";
        this.interrupt(error);
      }
      return undefined;
    });
  }

  private async apply(update: SessionUpdate): Promise<void> {
    const { run, spend } = this;
    if (update.sessionUpdate === "agent_message_chunk" || update.sessionUpdate === "agent_thought_chunk") {
      const text = update.content.type === "text" ? update.content.text : "";
      spend.noteText(text.length);
      const part = this.parts.at(-1);
      if (update.sessionUpdate === "agent_thought_chunk" || !part || this.ending) return;
      part.text = tail(part.text + text, MAX_REPLY_LENGTH);
      await run.emit({ type: "text", text });
    } else if (update.sessionUpdate === "usage_update") {
      spend.noteContext(update);
      const resetsAt = Object(update._meta?.["_claude/rateLimit"]).resetsAt;
      if (typeof resetsAt === "number") this.resetsAt = resetsAt * 1000;
      await this.countSpend();
    } else if (update.sessionUpdate === "plan") {
      const items = update.entries.map(
        ({ content, status }) => `- [${status === "completed" ? "x" : " "}] ${content}\n`,
      );
      await run.emit({ type: "plan", text: items.join("") });
    } else if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update") {
      await this.applyToCall(update);
    }
  }

  private async applyToCall(update: ToolCallUpdate): Promise<void> {
    const { run } = this;
    if (this.closed.has(update.toolCallId)) return;
    const call = this.callOf(update);
    if (call.isOver) {
      this.open.delete(update.toolCallId);
      this.closed.add(update.toolCallId);
    }
    if (this.isOurs(call)) return;
    if (!call.isOver) {
      const { tool, kind, summary } = call.record();
      if (this.open.size > MAX_OPEN_CALLS) this.end("step_limit");
      return run.emit({ type: "activity", text: `${tool}: ${summary}`, call: { tool, kind, summary } });
    }
    this.spend.noteText(call.size);
    await this.afterCall(call.record());
  }

  private callOf(update: ToolCallUpdate): ReportedCall {
    const known = this.open.get(update.toolCallId);
    if (!known && this.parts.at(-1)?.text) this.parts.push({ text: "", isAnswer: false });
    const call = (known ?? new ReportedCall()).add(update);
    if (!this.closed.has(update.toolCallId)) this.open.set(update.toolCallId, call);
    return call;
  }

  private isOurs({ names }: ReportedCall): boolean {
    return names.some((name) => namesOneOf(this.run.tools, name));
  }

  private async afterCall(call: CallRecord): Promise<void> {
    this.steps++;
    this.loops.note(call);
    await this.run.emit({ type: "call", call });
    await this.countSpend();
    // A limit ends the turn at once. Anything else waits for the calls that are still running.
    if (this.loops.isLooping) this.end("looping");
    else if (this.steps >= (hasTools(this.run) ? this.run.maxSteps : CALLS_WITHOUT_TOOLS)) this.end("step_limit");
    else if (![...this.open.values()].some((each) => each.status === "in_progress" && !this.isOurs(each)))
      await this.considerEnding();
    if (!this.ending) await this.run.emit({ type: "activity", text: "thinking" });
  }

  private async considerEnding(): Promise<void> {
    if (!this.ending && hasTools(this.run) && !(await this.run.mayContinue())) this.end("yielded");
  }

  private async countSpend(): Promise<void> {
    const usage = this.spend.soFar();
    if (usage) await this.run.emit({ type: "usage", usage });
  }
}
