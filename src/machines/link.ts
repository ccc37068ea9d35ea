import { setTimeout as sleep } from "node:timers/promises";
import { type ZodType, z } from "zod";
import { StopUnconfirmed } from "../tasks/starter.ts";
import { messageOf } from "../util/errors.ts";
import type { Log } from "../util/log.ts";
import { randomId } from "../util/text.ts";
import { failureSchema, toError, toFailure, Unanswered } from "./failures.ts";
import { Mailbox } from "./mailbox.ts";
import type { Queues } from "./queues.ts";

const FINISH_WITHIN_MS = 1500;
const GONE = new Unanswered("The other side has gone.");

/** Something that one process can ask of another. */
export interface Call<Input, Output> {
  name: string;
  input: ZodType<Input>;
  output: ZodType<Output>;
  timeoutMs: number;
  /** It runs commands. So an abort waits this long for them to end, and then rejects with `StopUnconfirmed`. */
  confirmsStopWithinMs?: number;
}

export interface Caller {
  session: string;
  /** Aborts when the caller gives up or is gone. */
  signal: AbortSignal;
}

const header = { from: z.string(), id: z.string() };
const envelopeSchema = z.discriminatedUnion("kind", [
  z.object({ ...header, kind: z.literal("call"), name: z.string(), value: z.unknown().optional() }),
  z.object({ ...header, kind: z.literal("result"), value: z.unknown().optional() }),
  z.object({ ...header, kind: z.literal("failure"), failure: failureSchema }),
  z.object({ ...header, kind: z.literal("cancel") }),
]);
type Envelope = z.infer<typeof envelopeSchema>;

/**
 * Calls between processes. Each run of a process is a session with a queue of its own, so that nothing that was meant
 * for one run reaches the next.
 */
export class Link {
  readonly mailbox: Mailbox;
  private readonly handlers = new Map<string, (value: unknown, caller: Caller) => Promise<unknown>>();
  private readonly asked = new Map<
    string,
    { peer: string; resolve(value: unknown): void; reject(error: Error): void }
  >();
  private readonly serving = new Map<string, { peer: string; controller: AbortController; ended: Promise<void> }>();
  private isClosed = false;

  constructor(
    queues: Queues,
    readonly session: string,
    leaseMs: number,
    private readonly log: Log,
  ) {
    this.mailbox = new Mailbox(queues, session, leaseMs, (text) => this.read(envelopeSchema.parse(JSON.parse(text))));
  }

  serve<Input, Output>(
    call: Call<Input, Output>,
    handle: (input: Input, caller: Caller) => Output | Promise<Output>,
  ): void {
    this.handlers.set(call.name, async (value, caller) => handle(call.input.parse(value), caller));
  }

  /** Rejects with what the other side threw, or with `Unanswered`. */
  async call<Input, Output>(
    peer: string,
    call: Call<Input, Output>,
    input: Input,
    signal?: AbortSignal,
  ): Promise<Output> {
    signal?.throwIfAborted();
    if (this.isClosed) throw new Unanswered("This machine is stopping.");
    const [from, id] = [this.session, randomId()];
    const answer = new Promise((resolve, reject) => this.asked.set(id, { peer, resolve, reject }));
    const fail = (error: Error): void => this.asked.get(id)?.reject(error);
    const sending = this.send(peer, { from, id, kind: "call", name: call.name, value: input }).catch((error) =>
      fail(new Unanswered(`The machines' queue cannot be reached (${messageOf(error)}).`)),
    );
    const timer = setTimeout(fail, call.timeoutMs, new Unanswered(`No answer came in ${call.timeoutMs / 1000} s.`));
    const cancel = (): void => {
      if (call.confirmsStopWithinMs) setTimeout(fail, call.confirmsStopWithinMs, new StopUnconfirmed()).unref();
      else fail(signal?.reason);
      sending.then(() => this.send(peer, { from, id, kind: "cancel" })).catch(() => {});
    };
    signal?.addEventListener("abort", cancel);
    try {
      return call.output.parse(await answer);
    } catch (error) {
      // Otherwise calls would pile up for a process that is away.
      if (error instanceof Unanswered) void sending.then((withdraw) => withdraw?.());
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
      this.asked.delete(id);
    }
  }

  /** That session is over: nothing more is awaited from it or done for it. */
  forget(peer: string): void {
    this.drop((each) => each === peer);
    void this.mailbox.remove(peer);
  }

  async close(): Promise<void> {
    this.handlers.clear();
    // A send that is cut off may have arrived, and would be repeated.
    await Promise.race([Promise.all([...this.serving.values()].map(({ ended }) => ended)), sleep(FINISH_WITHIN_MS)]);
    this.isClosed = true;
    this.drop(() => true);
    await this.mailbox.close();
  }

  /** Ends what is being done for others, such as a checkout's set-up. */
  interrupt(): void {
    for (const { controller } of this.serving.values()) controller.abort(new Unanswered("The machine is stopping."));
  }

  private drop(isOver: (peer: string) => boolean): void {
    for (const { peer, reject } of this.asked.values()) if (isOver(peer)) reject(GONE);
    for (const { peer, controller } of this.serving.values()) if (isOver(peer)) controller.abort(GONE);
  }

  private send(peer: string, envelope: Envelope): Promise<() => void> {
    return this.mailbox.send(peer, JSON.stringify(envelope));
  }

  private read(envelope: Envelope): void {
    const { id } = envelope;
    if (envelope.kind === "result") this.asked.get(id)?.resolve(envelope.value);
    else if (envelope.kind === "failure") this.asked.get(id)?.reject(toError(envelope.failure));
    else if (envelope.kind === "cancel") this.serving.get(id)?.controller.abort(new Unanswered("It was called off."));
    else {
      const controller = new AbortController();
      const ended = this.answer(envelope, controller.signal).finally(() => this.serving.delete(id));
      this.serving.set(id, { peer: envelope.from, controller, ended });
    }
  }

  private async answer(
    { from: peer, id, name, value }: Envelope & { kind: "call" },
    signal: AbortSignal,
  ): Promise<void> {
    const from = this.session;
    const handle = this.handlers.get(name) ?? (() => Promise.reject(new Unanswered("It is starting or stopping.")));
    const reply = await handle(value, { session: peer, signal }).then(
      (result): Envelope => ({ from, id, kind: "result", value: result }),
      (error): Envelope => ({
        from,
        id,
        kind: "failure",
        failure: toFailure(signal.aborted && !(error instanceof StopUnconfirmed) ? signal.reason : error),
      }),
    );
    if (signal.reason === GONE) return;
    await this.send(peer, reply).catch((err) => this.log.debug({ err, call: name }, "An answer was not sent"));
  }
}
