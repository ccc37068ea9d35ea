import { type Finding, isDoubt } from "../goal/findings.ts";
import { fingerprint } from "../util/text.ts";

const MOST_OF_A_KIND = 8;

/** Keeps the first few of each kind. The other doubts become one, so that accepting the first accepts no later ones. */
export function limited(findings: readonly Finding[]): Finding[] {
  const counts = new Map<string, number>();
  const [kept, rest]: [Finding[], Finding[]] = [[], []];
  for (const finding of findings) {
    counts.set(finding.kind, (counts.get(finding.kind) ?? 0) + 1);
    ((counts.get(finding.kind) ?? 0) <= MOST_OF_A_KIND ? kept : rest).push(finding);
  }
  const [doubts, changed] = [rest.filter(isDoubt), rest.filter(({ kind }) => kind === "changed")];
  if (doubts.length > 0)
    kept.push({ kind: "more_doubts", count: doubts.length, digest: fingerprint(JSON.stringify(doubts)) });
  if (changed.length > 0) kept.push({ kind: "more_changed", count: changed.length });
  return kept;
}
