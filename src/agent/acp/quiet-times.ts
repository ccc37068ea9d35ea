/** A report can come a moment after its call began, or before its last write has landed. */
const MARGIN_MS = 300;

/** The times of a turn in which an installed agent had no call under way, by when its reports arrived. */
export class QuietTimes {
  private readonly open = new Set<unknown>();
  private readonly ended = new Set<unknown>();
  private readonly times: [from: number, to: number][] = [];
  private since = Date.now();

  noteCall(id: unknown, isOver: boolean): void {
    // An agent may still report on a call that has ended.
    if (this.ended.has(id)) return;
    if (isOver) this.ended.add(id);
    const now = Date.now();
    // A call that is reported only at its end may have run all along.
    if (this.open.size === 0 && !isOver) this.times.push([this.since + MARGIN_MS, now - MARGIN_MS]);
    if (isOver) this.open.delete(id);
    else this.open.add(id);
    this.since = now;
  }

  /** Empty for an agent that has reported no call, since it may not report them at all. */
  get all(): [from: number, to: number][] {
    const last: [number, number][] =
      this.ended.size > 0 && this.open.size === 0 ? [[this.since + MARGIN_MS, Date.now()]] : [];
    return [...this.times, ...last].filter(([from, to]) => from < to);
  }
}
