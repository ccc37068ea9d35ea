/** Enough for two turns' replies, since a turn can start before the previous turn's message arrives. */
const MAX_REMEMBERED = 128;

/** Tracks streamed replies, so that each part of a reply is printed only once. */
export class StreamedReplies {
  private finished: string[] = [];
  private current = "";
  private printed = 0;

  constructor(private readonly print: (markdown: string) => void) {}

  /** The block being written. How it renders is not known until it ends. */
  get unfinished(): string {
    return this.current.slice(this.printed);
  }

  add(text: string): void {
    this.current += text;
    const blocks = this.unfinished.slice(0, endOfBlocks(this.unfinished));
    this.printed += blocks.length;
    this.print(blocks);
  }

  finish(): void {
    const { current, unfinished } = this;
    if (current.trim() !== "") this.finished = [...this.finished, current.trim()].slice(-MAX_REMEMBERED);
    this.current = "";
    this.printed = 0;
    this.print(unfinished);
  }

  /** Returns `markdown` without the replies at its start that were already streamed. */
  withoutStreamed(markdown: string): string {
    const lines = `${markdown.trim()}\n`;
    const isStart = (reply: string): boolean => lines.startsWith(reply) && /^ *\n/.test(lines.slice(reply.length));
    if (isStart(this.current.trim())) this.finish();
    const [reply] = this.finished.filter(isStart).sort((a, b) => b.length - a.length);
    if (reply === undefined) return markdown;
    this.finished = this.finished.slice(this.finished.indexOf(reply) + 1);
    return this.withoutStreamed(lines.slice(reply.length));
  }
}

/** Where the last block starts: at the margin, after a blank line, outside any code fence. */
function endOfBlocks(markdown: string): number {
  let end = 0;
  let fence: string | undefined;
  for (const { 1: mark, index } of markdown.matchAll(/^ *(`{3,}(?=[^`\n]*$)|~{3,})|\n\n(?=\S)/gm)) {
    if (mark === undefined) end = fence ? end : index + 2;
    else if (fence === undefined) fence = mark;
    else if (mark.startsWith(fence)) fence = undefined;
  }
  return end;
}
