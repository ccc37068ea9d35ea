const TAGS = ["think", "thinking", "thought", "seed:think"];
/** Each marker that opens thinking, with its closing markers. The last three: Gemma, gpt-oss, and a stray Gemma end. */
const BLOCKS: ReadonlyMap<string, readonly string[]> = new Map([
  ...TAGS.map((tag): [string, string[]] => [`<${tag}>`, TAGS.map((each) => `</${each}>`)]),
  ["[THINK]", ["[/THINK]"]],
  ["◁think▷", ["◁/think▷"]],
  ["<|channel>", ["<channel|>"]],
  ["<|channel|>", ["final<|message|>"]],
  ["<channel|>", []],
]);
const OPENINGS = [...BLOCKS.keys()];
const LONGEST_MARKER = 20;
/** Matches `Let me see.</think>\n` at the start. Some chat templates put the opening marker in the prompt. */
const OPENED_BY_TEMPLATE = /^(?:(?!<think>).)*?(?<![ `])<\/(?:think|thought)>\n/s;
/** Matches the last `<final>Forty-two</final>` in a thought. Earlier ones are the model's drafts or its talk of the tag. */
const MARKED_ANSWER = /^.*(?<!`)<(final|answer)>(.*?)(<\/\1>|$)/s;
/** Matches a reply that is nothing but one such element. */
const WRAPPED = /^<(final|answer)>((?:(?!<\/\1>).)*)(?:<\/\1>)?$/s;

/** Takes a model's thinking out of a stream, however its pieces are cut. */
export class ThinkingFilter {
  private shown = "";
  private pending = "";
  /** The text of the open thinking block, or undefined outside a block. */
  private hidden: string | undefined;
  /** The text of the last thinking block that was closed. */
  private thought: string | undefined;
  private isInCode = false;
  private backticks = 0;
  private awaited: readonly string[] = OPENINGS;

  constructor(private readonly onText?: (text: string) => void) {}

  push(piece: string): void {
    let rest = this.pending + piece;
    for (let found = this.nextMarker(rest); found; found = this.nextMarker(rest)) {
      if (this.hidden === undefined) this.show(rest.slice(0, found.index));
      else this.close(this.hidden + rest.slice(0, found.index), found[0]);
      rest = rest.slice(found.index + found[0].length);
      if (this.hidden === undefined && this.isInCode) {
        this.show(found[0]);
        continue;
      }
      const closings = this.hidden === undefined ? BLOCKS.get(found[0]) : undefined;
      [this.hidden, this.awaited] = closings?.length ? [found[0], closings] : [undefined, OPENINGS];
    }
    const decided = this.decidedLength(rest);
    if (this.hidden === undefined) this.show(rest.slice(0, decided));
    else this.hidden += rest.slice(0, decided);
    this.pending = rest.slice(decided);
  }

  /** The whole visible text. `isComplete` says that the model ended the reply itself, and was not cut off. */
  end(isComplete = true): string {
    const rest = (this.hidden ?? "") + this.pending;
    const answer = this.hidden === undefined || this.isMention(rest) ? undefined : answerIn(rest, isComplete);
    if (answer !== undefined) this.show(answer);
    // A tag that never closes is cut-off thinking if it starts a line, and otherwise just a word in a sentence.
    else if (this.hidden === undefined || /[^\n]$/.test(this.shown)) this.show(rest);
    if (!this.shown && isComplete) this.show(answerIn(this.thought ?? "", false) ?? "");
    const text = this.shown.replace(OPENED_BY_TEMPLATE, (all) => (all.split("```").length % 2 === 0 ? all : "")).trim();
    // Without any thinking, such an element is what the user has asked for.
    const hasThought = this.thought !== undefined || text !== this.shown.trim();
    return hasThought ? text.replace(WRAPPED, "$2").trim() : text;
  }

  private close(block: string, closing: string): void {
    if (this.isMention(block)) this.show(block + closing);
    else this.thought = block;
  }

  /** Whether the block's opening marker is a word in a sentence, as in `It strips <think> and </think> tags`. */
  private isMention(block: string): boolean {
    const marker = OPENINGS.find((each) => block.startsWith(each)) ?? "";
    return /[\p{L}\d,] [("']?$/u.test(this.shown.slice(-4)) && /^[ ,.…/)"']/.test(block.slice(marker.length));
  }

  /** An opening marker after a backtick is quoted text, and opens no block. */
  private nextMarker(text: string): RegExpExecArray | null {
    const markers = this.awaited.map((marker) => marker.replace(/[[\]|]/g, "\\$&")).join("|");
    return new RegExp(this.hidden === undefined ? `(?<!\`)(?:${markers})` : markers).exec(text);
  }

  /** How much of `text` is safe to process. Its end is held back if it may start a marker or a surrogate pair. */
  private decidedLength(text: string): number {
    for (let index = Math.max(0, text.length - LONGEST_MARKER); index < text.length; index++) {
      const end = text.slice(index).replace(/^`/, "");
      if (this.awaited.some((marker) => marker.startsWith(end))) return index;
    }
    return text.length - Number(/[\ud800-\udbff]$/.test(text.slice(-1)));
  }

  private show(text: string): void {
    const visible = this.shown ? text : text.trimStart();
    this.shown += visible;
    for (const character of visible) {
      this.backticks = character === "`" ? this.backticks + 1 : 0;
      if (this.backticks === 3) this.isInCode = !this.isInCode;
    }
    if (visible) this.onText?.(visible);
  }
}

/** The answer that a model has marked at the end of its thinking. With `mayBeOpen`, it needs no closing tag. */
function answerIn(thought: string, mayBeOpen: boolean): string | undefined {
  const [all, , answer = "", closing] = MARKED_ANSWER.exec(thought) ?? [];
  if (!all) return undefined;
  if (closing) return mayBeOpen || !thought.slice(all.length).trim() ? answer : undefined;
  // In `put it in <final> tags, so…` the tag is a word, and what follows it is still thinking.
  return mayBeOpen && !/^[ ,.]/.test(answer) ? answer : undefined;
}

export function withoutThinking(text: string): string {
  const filter = new ThinkingFilter();
  filter.push(text);
  return filter.end();
}
