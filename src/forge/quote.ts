import type { Quote } from "../goal/goal.ts";
import { bothEnds, oneLine } from "../util/text.ts";

export function quoteOf(source: string, parts: readonly (string | undefined)[], length: number): Quote {
  return { source: oneLine(source, 200), text: bothEnds(parts.filter(Boolean).join("\n"), length) };
}
