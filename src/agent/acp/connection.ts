import { Readable } from "node:stream";
import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import {
  type ClientContext,
  client,
  type InitializeResponse,
  methods,
  type NewSessionResponse,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type SessionNotification,
} from "@agentclientprotocol/sdk";
import { ModelError } from "../../model/model.ts";
import { tail, withoutColour } from "../../util/text.ts";
import type { Attached } from "../../workspace/types.ts";
import { knownTo } from "./conversation.ts";
import { LONGEST_MESSAGE } from "./failures.ts";
import { useOf } from "./launch.ts";
import { Replay } from "./replay.ts";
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
/** Some agents answer a request before they have sent its updates. Those are over after this much silence. */
const SETTLED_MS = 200;
/** The silence that it takes instead when an update is known to be missing. */
const OVERDUE_MS = 2000;
const LONGEST_SETTLING_MS = 15_000;
const SETTLING_CHECK_MS = 20;

/** The connection to one agent process. Requests fail if the process dies or stays silent, or the turn is stopped. */
export class Connection {
  /** Set once the prompt is sent. */
  work: Work | undefined;
  private replay = new Replay([]);
  private sessionId: string | undefined;
  /** A conversation that failed to open, of which the agent may still replay a part. */
  private lostId: string | undefined;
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
        this.route(params);
      })
      .onRequest(
        methods.client.session.requestPermission,
        ({ params }) => this.atWork()?.permit(params) ?? { outcome: { outcome: "cancelled" } },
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
    this.sessionId = storedId;
    if (storedId) this.replay = new Replay(knownTo(storedId, run));
    const isResumed = Boolean(
      storedId &&
        method &&
        (await this.guard(agent.request(method, { ...place, sessionId: storedId })).then(() => true, unlessFatal)),
    );
    if (isResumed) await this.awaitReplay(method === session.load);
    else this.replay = new Replay([]);
    const id =
      storedId && isResumed
        ? storedId
        : (await this.guard<NewSessionResponse>(agent.request(session.new, place))).sessionId;
    if (typeof id !== "string") throw this.breakdown("opened no conversation");
    this.sessionId = id;
    this.lostId = id === storedId ? undefined : storedId;
    if (storedId && method && !isResumed && !run.isReview) {
      const text = `${run.profile.title} has lost this conversation, so it starts afresh with the recent messages, the goal and PLAN.md.`;
      await run.emit({ type: "notice", text });
    }
    if (run.profile.mode) await this.guard(agent.request(session.setMode, { sessionId: id, modeId: run.profile.mode }));
    return { id, isResumed };
  }

  prompt(sessionId: string, text: string, work: Work): Promise<{ stopReason?: unknown } | null> {
    this.work = work;
    this.replay.begin(text, (update) => work.take(update));
    const answer = this.agent.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
    // A request may be read in the same moment as the answer before it, so this cannot wait for the caller.
    const shut = (): void => work.admitNoMore();
    answer.then(shut, shut);
    return this.guard(answer);
  }

  /** The turn's work, for a request that shows the agent to be past any replay. */
  atWork(): Work | undefined {
    this.replay.release();
    return this.work;
  }

  /** Waits until the agent has been silent for a moment, or for longer while `isDue` says that an update is missing. */
  async settle(isDue: () => boolean): Promise<void> {
    const start = performance.now();
    this.lastHeard = start;
    const ended = this.broken.catch(() => true);
    for (let hasEnded = false; !hasEnded && performance.now() - start < LONGEST_SETTLING_MS; ) {
      hasEnded = await Promise.race([ended, sleep(SETTLING_CHECK_MS, false)]);
      // After a stall of this process, timers run before the output that has arrived meanwhile is read.
      await letOthersRun();
      if (performance.now() - this.lastHeard >= (isDue() ? OVERDUE_MS : SETTLED_MS)) return;
    }
  }

  cancel(sessionId: string): void {
    this.agent.notify(methods.agent.session.cancel, { sessionId }).catch(() => {});
  }

  close(): void {
    this.replay.finish();
    this.over.abort();
  }

  /** Only `session/load` owes a replay. An agent that had begun it before it answered keeps to the protocol. */
  private async awaitReplay(isOwed: boolean): Promise<void> {
    const { replay } = this;
    await letOthersRun();
    if (replay.hasEnded || !(isOwed || replay.hasBegun)) return;
    const isOnTime = replay.hasBegun;
    await this.settle(() => !isOnTime && !replay.hasEnded);
    this.run.signal.throwIfAborted();
    if (!replay.hasBegun) replay.expectLate();
  }

  /** Another session is a subagent's. Its calls are part of this turn's work, but its words are not the reply. */
  private route({ sessionId, update }: SessionNotification): void {
    if (sessionId === this.sessionId) this.replay.note(update);
    else if (sessionId !== this.lostId && "toolCallId" in update) this.work?.take(update);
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
    const end = tail(withoutColour(this.garbage + this.process.errors()).trim(), LONGEST_MESSAGE);
    const output = end ? `Its output ends: ${end}` : "It printed no error.";
    return new ModelError(`${this.run.profile.title} ${what}. ${output}`, { kind: "fatal" });
  }
}

function unlessFatal(error: unknown): false {
  if (!(error instanceof RequestError) || error.code === RequestError.authRequired().code) throw error;
  return false;
}
