import type { Span } from "../types.ts";
import type { Kept, KeptState } from "./index.ts";

/** A span, with what was kept at its two ends. */
export interface Step {
  span: Span;
  from: KeptState;
  to: KeptState;
}

/** Changes to one thing with no change by the user between them. */
export interface Run<Value> {
  before: Value | undefined;
  after: Value | undefined;
  spans: Span[];
  /** The state that `before` is from. */
  origin: KeptState;
}

/** The user may have made some of the run's changes. */
export function isUnsure({ spans }: Run<unknown>): boolean {
  return spans.some((span) => span.isUnsure);
}

export function* stepsOf(kept: Kept, spans: readonly Span[]): Generator<Step> {
  for (const span of spans) {
    if (span.kept?.from === span.kept?.to) continue;
    const [from, to] = [kept.stateOf(span.kept?.from), kept.stateOf(span.kept?.to)];
    if (from && to) yield { span, from, to };
  }
}

/** The runs of each of a set of named things, such as files or refs, oldest first. */
export class Runs<Value> extends Map<string, Run<Value>[]> {
  constructor(private readonly isSame: (a: Value | undefined, b: Value | undefined) => boolean = Object.is) {
    super();
  }

  add({ span, from: origin }: Step, from: ReadonlyMap<string, Value>, to: ReadonlyMap<string, Value>): void {
    for (const name of new Set([...from.keys(), ...to.keys()])) {
      const [before, after] = [from.get(name), to.get(name)];
      if (this.isSame(before, after)) continue;
      const runs = this.get(name) ?? [];
      const last = runs.at(-1);
      // What an unsure span has left may be the user's, and so is worth keeping.
      if (last && !isUnsure(last) && this.isSame(last.after, before))
        Object.assign(last, { after, spans: [...last.spans, span] });
      else this.set(name, [...runs, { before, after, spans: [span], origin }]);
    }
  }
}
