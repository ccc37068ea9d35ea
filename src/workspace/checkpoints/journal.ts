import { z } from "zod";
import { readRecord, rewriteRecord } from "../records.ts";
import type { Modes } from "./modes.ts";
import type { Repository } from "./repository.ts";
import { type Author, type Span, spanSchema } from "./types.ts";

/** A turn usually makes one span. Older ones are joined, so only the goal's start can be reached beyond this many. */
export const KEPT_SPANS = 200;
/** The newest few results stay for any time, and the others for `KEPT_RESULT_MS`. */
const KEPT_RESULTS = { least: 11, most: 101 };
const KEPT_RESULT_MS = 30 * 86_400_000;
const MAX_WITHHELD = 1000;

const resultSchema = z.object({
  goal: z.string(),
  from: z.string(),
  to: z.string(),
  at: z.number().default(0),
  commit: z.string().optional(),
});

const journalSchema = z.object({
  spans: z.array(spanSchema),
  /** The process that the last span is still growing in. */
  openIn: z.string().optional(),
  /** The last turn whose start was lost when old spans were joined. */
  joinedUpTo: z.number().default(0),
  /** Ignored files that the user wrote during the goal. No diff shows their contents. */
  withheld: z.array(z.string()).default([]),
  /** The first and the last checked snapshot of the newest goals, and the commit of each one that was completed. */
  results: z.array(resultSchema).default([]),
});
type Stored = z.infer<typeof journalSchema>;

/** Which stretches between snapshots were the agent's work. Whatever changed between two spans is the user's. */
export class Journal {
  readonly exists: boolean;
  private readonly stored: Stored;
  private readonly file: string;
  private hasChanged = false;

  constructor(
    repository: Repository,
    private readonly process: string,
  ) {
    this.file = repository.file("journal.json");
    const { data } = journalSchema.safeParse(readRecord(this.file));
    this.exists = data !== undefined;
    this.stored = data ?? journalSchema.parse({ spans: [] });
  }

  get spans(): readonly Span[] {
    return this.stored.spans;
  }

  get withheld(): readonly string[] {
    return this.stored.withheld;
  }

  get results(): Readonly<Stored["results"]> {
    return this.stored.results;
  }

  get isOpen(): boolean {
    return this.stored.openIn !== undefined;
  }

  restart(): void {
    this.set({ spans: [], openIn: undefined, joinedUpTo: 0, withheld: [] });
  }

  /** From the snapshot `tree` on, what changes is `author`'s. */
  open(author: Author, tree: string, isUnsure: boolean, keptState?: string): void {
    this.close();
    const kept = keptState ? { from: keptState, to: keptState } : undefined;
    const span = { author, from: tree, to: tree, isUnsure: isUnsure || undefined, modes: [], kept };
    this.set({ spans: [...this.spans, span], openIn: this.process });
  }

  /** Takes in a new snapshot. A span that a crash left open ends here, and may hold the user's changes too. */
  extend(tree: string, formerModes: Modes, keptState: string): void {
    const span = this.spans.at(-1);
    if (!span || !this.isOpen) return;
    const wasInterrupted = this.stored.openIn !== this.process;
    if (span.to === tree && formerModes.size === 0 && span.kept?.to === keptState && !wasInterrupted) return;
    const kept = { from: span.kept?.from ?? keptState, to: keptState };
    Object.assign(span, { to: tree, kept, modes: [...new Map([...formerModes, ...span.modes])] });
    if (wasInterrupted) this.doubt();
    if (wasInterrupted) this.close();
    else this.set({});
  }

  /** The open span will reach further than its author's work did. */
  doubt(): void {
    const span = this.spans.at(-1);
    if (span && this.isOpen) this.set({ spans: this.spans.with(-1, { ...span, isUnsure: true }) });
  }

  close(): void {
    const span = this.isOpen ? this.stored.spans.pop() : undefined;
    if (!span) return;
    this.set({ openIn: undefined });
    if (!isEmpty(span)) this.add(span);
  }

  add(span: Span): void {
    const { spans } = this.stored;
    const last = spans.at(-1);
    const isSame = last?.author.id === span.author.id && last.author.kind === span.author.kind;
    if (last && isSame && areAdjacent(last, span) && last.isUnsure === span.isUnsure) {
      spans.pop();
      // Two calls that cancel each other out leave nothing to undo.
      if (!isEmpty(joined(last, span))) spans.push(joined(last, span));
    } else spans.push(span);
    const [first, second] = spans;
    if (first && second && spans.length > KEPT_SPANS) {
      spans.splice(0, 2, joined(first, second));
      this.stored.joinedUpTo = second.author.turn;
    }
    this.set({});
  }

  /** Marks the last span, an undo, as carried out. Without `kept`, it was taken back and is dropped. */
  finishUndo(kept: boolean): void {
    const span = this.stored.spans.pop();
    this.set({ spans: span && kept ? [...this.spans, { ...span, isUnfinished: undefined }] : this.stored.spans });
  }

  /** Where the spans of this goal turn and all later ones begin, unless that is no longer known. */
  startOf(turn: number): number | undefined {
    if (turn === 1) return 0;
    if (turn <= this.stored.joinedUpTo) return undefined;
    const index = this.spans.findIndex(({ author }) => author.turn >= turn);
    return index < 0 ? this.spans.length : index;
  }

  withhold(names: readonly string[]): void {
    if (names.length > 0) this.set({ withheld: [...new Set([...this.withheld, ...names])].slice(0, MAX_WITHHELD) });
  }

  noteResult(result: Omit<Stored["results"][number], "at">): void {
    const now = Date.now();
    const all = [...this.results.filter(({ goal }) => goal !== result.goal), { ...result, at: now }];
    const kept = all.filter(({ at }, index) => index >= all.length - KEPT_RESULTS.least || at > now - KEPT_RESULT_MS);
    this.set({ results: kept.slice(-KEPT_RESULTS.most) });
  }

  /** The spans from this author's first one on. Without an author, all. */
  spansFrom(authorId: string | undefined): readonly Span[] {
    return this.spans.slice(
      Math.max(
        0,
        this.spans.findIndex(({ author }) => author.id === authorId),
      ),
    );
  }

  /** Drops the spans before this author's, and counts the rest as coming before a goal's first turn. */
  restartAt(authorId: string): void {
    const spans = this.spansFrom(authorId).map((span) => ({ ...span, author: { ...span.author, turn: 0 } }));
    this.set({ spans, joinedUpTo: 0 });
  }

  /** Writes what has changed. Until then it is only in this object. */
  async save(): Promise<void> {
    if (!this.hasChanged) return;
    this.hasChanged = false;
    await rewriteRecord(this.file, this.stored);
  }

  private set(fields: Partial<Stored>): void {
    Object.assign(this.stored, fields);
    this.hasChanged = true;
  }
}

function isEmpty({ from, to, modes, kept }: Span): boolean {
  return from === to && modes.length === 0 && kept?.from === kept?.to;
}

function areAdjacent(first: Span, second: Span): boolean {
  return first.to === second.from && (!first.kept || !second.kept || first.kept.to === second.kept.from);
}

function joined(first: Span, second: Span): Span {
  const isUnsure = first.isUnsure || second.isUnsure || !areAdjacent(first, second) || undefined;
  const kept = first.kept && second.kept ? { from: first.kept.from, to: second.kept.to } : (first.kept ?? second.kept);
  return { ...first, to: second.to, isUnsure, kept, modes: [...new Map([...second.modes, ...first.modes])] };
}
