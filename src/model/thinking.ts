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

/** Takes a model's thinking out of a stream, however its pieces are cut. */
export class ThinkingFilter {
  private shown = "";
  private pending = "";
  /** The text of the open thinking block, or undefined outside a block. */
  private hidden: string | undefined;
  private isInCode = false;
  private backticks = 0;
  private awaited: readonly string[] = OPENINGS;

  constructor(private readonly onText?: (text: string) => void) {}

  push(piece: string): void {
    let rest = this.pending + piece;
    for (let found = this.nextMarker(rest); found; found = this.nextMarker(rest)) {
      if (this.hidden === undefined) this.show(rest.slice(0, found.index));
      if (this.hidden === undefined && this.isInCode) {
        this.show(found[0]);
        rest = rest.slice(found.index + found[0].length);
        continue;
      }
      const closings = this.hidden === undefined ? BLOCKS.get(found[0]) : undefined;
      [this.hidden, this.awaited] = closings?.length ? [found[0], closings] : [undefined, OPENINGS];
      rest = rest.slice(found.index + found[0].length);
    }
    const decided = this.decidedLength(rest);
    if (this.hidden === undefined) this.show(rest.slice(0, decided));
    else this.hidden += rest.slice(0, decided);
    this.pending = rest.slice(decided);
  }

  /** The whole visible text. */
  end(): string {
    // A tag that never closes is cut-off thinking if it starts a line, and otherwise just a word in a sentence.
    if (this.hidden === undefined || /[^\n]$/.test(this.shown)) this.show((this.hidden ?? "") + this.pending);
    return this.shown.replace(OPENED_BY_TEMPLATE, (all) => (all.split("```").length % 2 === 0 ? all : "")).trim();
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
