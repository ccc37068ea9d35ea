import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ClientContext,
  client,
  type InitializeResponse,
  methods,
  type NewSessionResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import type { Attached } from "../../workspace/types.ts";
import { explainBreakdown } from "./failures.ts";
import { useOf } from "./launch.ts";
import type { Run } from "./run.ts";
import type { ToolServer } from "./tool-server.ts";
import type { Work } from "./work.ts";

/** An agent took up to 30 seconds to start on a loaded machine. */
const START_MS = 90_000;
/** As long as the built-in agent's longest command. */
const TOOL_SILENCE_MS = 30 * 60_000;
const SILENCE_CHECK_MS = 250;
/** How long a process that has closed its output gets to exit and print an error. */
const EXIT_WAIT_MS = 1000;
const KEPT_GARBAGE = 300;

/** The connection to one agent process. Requests fail if the process dies or stays silent, or the turn is stopped. */
export class Connection {
  /** Until `work` is set, the agent's updates are the replay of an old conversation, and are ignored. */
  work: Work | undefined;
  private readonly agent: ClientContext;
  private readonly broken: Promise<never>;
  private readonly over = new AbortController();
  private lastHeard = performance.now();
  private garbage = "";

  constructor(
    private readonly run: Run,
    private readonly process: Attached,
  ) {
    const output = Readable.toWeb(process.output) as ReadableStream<Uint8Array>;
    process.output.on("data", (chunk) => {
      if (this.garbage.length < KEPT_GARBAGE && !this.work)
        this.garbage += `${chunk}`.replace(/^\{.*\n?/gm, "").slice(0, KEPT_GARBAGE);
    });
    // A failed write would close the connection before the process's last output is read.
    const input = new WritableStream<Uint8Array>({ write: (chunk) => void process.input.write(chunk) });
    const connection = client({ name: "goalpost" })
      .onNotification(methods.client.session.update, ({ params }) => {
        this.lastHeard = performance.now();
        this.work?.take(params.update);
      })
      .onRequest(
        methods.client.session.requestPermission,
        ({ params }) => this.work?.permit(params) ?? { outcome: { outcome: "cancelled" } },
      )
      .connect(ndJsonStream(input, output));
    this.agent = connection.agent;
    this.over.signal.addEventListener("abort", () => connection.close());
    this.broken = this.watch(Promise.race([connection.closed, process.finished]));
    this.broken.catch(() => {});
  }

  /** Resumes the stored conversation if the agent still has it, and otherwise starts a new conversation. */
  async open(storedId: string | undefined, tools: ToolServer | undefined): Promise<{ id: string; isResumed: boolean }> {
    const { agent, run } = this;
    const { session } = methods.agent;
    const hello = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: { _meta: { terminal_output: true } } };
    const { agentCapabilities: can, protocolVersion } = await this.guard<InitializeResponse>(
      agent.request(methods.agent.initialize, hello),
    );
    if (protocolVersion !== PROTOCOL_VERSION)
      throw this.breakdown(`speaks version ${protocolVersion} of the protocol, and Goalpost ${PROTOCOL_VERSION}`);
    const place = {
      cwd: this.process.folder,
      additionalDirectories:
        can?.sessionCapabilities?.additionalDirectories && !run.isReview ? [run.workspace.scratchpad] : undefined,
      mcpServers: tools ? [tools.entry(can?.mcpCapabilities?.http === true)] : [],
      _meta: run.profile.sessionOptions?.(useOf(run)),
    };
    const method = can?.sessionCapabilities?.resume ? session.resume : can?.loadSession ? session.load : undefined;
    const isResumed = Boolean(
      storedId &&
        method &&
        (await this.guard(agent.request(method, { ...place, sessionId: storedId })).then(() => true, unlessFatal)),
    );
    const id =
      storedId && isResumed
        ? storedId
        : (await this.guard<NewSessionResponse>(agent.request(session.new, place))).sessionId;
    if (typeof id !== "string") throw this.breakdown("opened no conversation");
    if (storedId && method && !isResumed && !run.isReview) {
      const text = `${run.profile.title} has lost this conversation, so it starts afresh with the recent messages, the goal and PLAN.md.`;
      await run.emit({ type: "notice", text });
    }
    if (run.profile.mode) await this.guard(agent.request(session.setMode, { sessionId: id, modeId: run.profile.mode }));
    return { id, isResumed };
  }

  prompt(sessionId: string, text: string): Promise<{ stopReason: string }> {
    return this.guard(
      this.agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] }),
    );
  }

  cancel(sessionId: string): void {
    this.agent.notify(methods.agent.session.cancel, { sessionId }).catch(() => {});
  }

  close(): void {
    this.over.abort();
  }

  /** Any error other than the agent's own `RequestError` means that the connection broke, and `broken` says how. */
  private async guard<Result>(request: Promise<Result>): Promise<Result> {
    this.lastHeard = performance.now();
    return Promise.race([
      request.catch((error) => (error instanceof RequestError ? Promise.reject(error) : this.broken)),
      this.broken,
    ]);
  }

  private async watch(ended: Promise<unknown>): Promise<never> {
    const { signal, settings } = this.run;
    const either = AbortSignal.any([signal, this.over.signal]);
    const hasEnded = new AbortController();
    void ended.finally(() => hasEnded.abort());
    while (!hasEnded.signal.aborted) {
      await sleep(SILENCE_CHECK_MS, undefined, { signal: either }).catch(() => either.throwIfAborted());
      const waitsFor = this.work?.waitsFor;
      if (waitsFor === "goalpost") this.lastHeard = performance.now();
      const limitMs = !waitsFor
        ? Math.min(START_MS, settings.silenceMs)
        : waitsFor === "tool"
          ? Math.max(TOOL_SILENCE_MS, settings.silenceMs)
          : settings.silenceMs;
      if (performance.now() - this.lastHeard < limitMs) continue;
      throw this.breakdown(
        waitsFor
          ? `said nothing for ${limitMs / 1000} s`
          : `did not answer in the Agent Client Protocol within ${limitMs / 1000} s`,
      );
    }
    const exitCode = await Promise.race([this.process.finished, sleep(EXIT_WAIT_MS, "open" as const)]);
    signal.throwIfAborted();
    throw this.breakdown(
      exitCode === "open"
        ? "closed its output, or sent too long a message"
        : exitCode === null
          ? "was killed"
          : `exited with code ${exitCode}`,
    );
  }

  private breakdown(what: string): Error {
    return explainBreakdown(this.run, what, this.garbage + this.process.errors());
  }
}

function unlessFatal(error: unknown): false {
  if (!(error instanceof RequestError) || error.code === RequestError.authRequired().code) throw error;
  return false;
}
