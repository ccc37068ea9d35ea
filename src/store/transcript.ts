import PQueue from "p-queue";
import { type ZodType, z } from "zod";
import { randomId } from "../util/text.ts";
import { type Store, skipDamaged } from "./store.ts";

const KEPT_GENERATIONS = 2;
const LARGEST_PAGE = 128;

const generationsSchema = z.array(z.object({ id: z.string(), length: z.int().nonnegative() }));
const headSchema = z.object({ current: z.string(), previous: generationsSchema, discarded: generationsSchema });
type Head = z.infer<typeof headSchema>;

/** A chat's messages, one key each. `replace` starts a new generation, and the head names the current generation. */
export class Transcript<T> {
  /** The stored history could not be read, so this transcript started empty. */
  damaged = false;
  /** The default for a head that was never written, so that even the first append is one write. */
  private head: Head = { current: "first", previous: [], discarded: [] };
  private headInDoubt = false;
  private entries: T[] = [];
  private readonly writes = new PQueue({ concurrency: 1 });

  private constructor(
    private readonly store: Store,
    private readonly chat: string,
  ) {}

  static async open<T>(store: Store, chat: string, schema: ZodType<T>): Promise<Transcript<T>> {
    const transcript = new Transcript<T>(store, chat);
    try {
      await transcript.load(schema);
    } catch (error) {
      skipDamaged(error);
      // The damaged generation is on no list, so it is never deleted.
      await transcript.writeHead({ ...transcript.head, current: randomId() });
      transcript.damaged = true;
    }
    return transcript;
  }

  get messages(): readonly T[] {
    return this.entries;
  }

  append(message: T): Promise<void> {
    return this.writes.add(async () => {
      if (this.headInDoubt) await this.writeHead(this.head);
      await this.store.write(this.key(this.head.current, this.entries.length), message);
      this.entries.push(message);
    });
  }

  replace(messages: readonly T[]): Promise<void> {
    const entries = [...messages];
    return this.writes.add(async () => {
      const { current, previous, discarded } = this.head;
      // The id is never used again, and counts as discarded until the flip: leftovers are swept, never read.
      const id = randomId();
      await this.writeHead({ current, previous, discarded: [...discarded, { id, length: entries.length }] });
      await Promise.all(entries.map((message, index) => this.store.write(this.key(id, index), message)));
      const older = [{ id: current, length: this.entries.length }, ...previous];
      await this.writeHead({
        current: id,
        previous: older.slice(0, KEPT_GENERATIONS),
        discarded: [...discarded, ...older.slice(KEPT_GENERATIONS)],
      });
      this.entries = entries;
      await this.sweep();
    });
  }

  private async load(schema: ZodType<T>): Promise<void> {
    this.head = (await this.store.read(`transcript:${this.chat}:head`, headSchema)) ?? this.head;
    const entries: T[] = [];
    // Pages start small because most histories are short.
    for (let length = 2; ; length = Math.min(length * 2, LARGEST_PAGE)) {
      const keys = Array.from({ length }, (_, offset) => this.key(this.head.current, entries.length + offset));
      for (const entry of await Promise.all(keys.map((key) => this.store.read(key, schema)))) {
        if (entry === undefined) {
          this.entries = entries;
          return;
        }
        entries.push(entry);
      }
    }
  }

  /** A write that is reported as failed may have landed, so the head is then written again before any append. */
  private async writeHead(head: Head): Promise<void> {
    this.headInDoubt = true;
    await this.store.write(`transcript:${this.chat}:head`, head);
    this.head = head;
    this.headInDoubt = false;
  }

  /** Generations that cannot be removed now stay listed for the next `replace`. */
  private async sweep(): Promise<void> {
    const removals = this.head.discarded.flatMap(({ id, length }) =>
      Array.from({ length }, (_, index) => this.store.remove(this.key(id, index))),
    );
    const outcomes = await Promise.allSettled(removals);
    if (outcomes.every(({ status }) => status === "fulfilled")) this.head = { ...this.head, discarded: [] };
  }

  private key(generation: string, index: number): string {
    return `transcript:${this.chat}:${generation}:${index}`;
  }
}
