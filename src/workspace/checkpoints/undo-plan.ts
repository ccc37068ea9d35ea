import { planIgnored } from "./kept/ignored-plan.ts";
import type { Kept } from "./kept/index.ts";
import type { KeptFile } from "./kept/vault.ts";
import { isStandIn } from "./left-out.ts";
import { type Modes, USUAL_MODE } from "./modes.ts";
import type { Entry, Repository } from "./repository.ts";
import { readSummary } from "./summary.ts";
import type { Span } from "./types.ts";

/** One file to restore, or to remove if `wanted` is undefined. */
export interface Reversal {
  name: string;
  /** A snapshot's entry, or for an ignored file its copy in the vault. */
  wanted: Entry | KeptFile;
  isIgnored?: boolean;
  /** Somebody else has changed the file too, or may have. */
  isContested: boolean;
}

export interface UndoPlan {
  reversals: Reversal[];
  /** Files that changed, but were left out of the checkpoints and so cannot be restored. */
  unrecorded: string[];
  /** Folders that changed, and that an install or a build makes. */
  made: string[];
  /** The modes that files and folders are to get. */
  modes: Modes;
}

interface History {
  /** The file's entry before the first span that changed the file, and after the last such span. */
  before: Entry;
  after: Entry;
  isContested: boolean;
}

/** What the spans did to each file that they changed. */
export async function historiesOf(repository: Repository, spans: readonly Span[]): Promise<Map<string, History>> {
  const histories = new Map<string, History>();
  for (const { from, to, isUnsure = false } of spans) {
    for (const { name, before, after } of await repository.differences(from, to)) {
      const earlier = histories.get(name) ?? { before, after: before, isContested: false };
      const isContested = earlier.isContested || isUnsure || earlier.after !== before;
      histories.set(name, { before: earlier.before, after, isContested });
    }
  }
  return histories;
}

/** Plans how to revert only the spans' changes, in a folder that currently matches the snapshot `now`. */
export async function planUndo(kept: Kept, spans: readonly Span[], now: string): Promise<UndoPlan> {
  const { repository } = kept;
  const histories = await historiesOf(repository, spans);
  const entries = await repository.entriesOf(now);
  const present: Modes = new Map(readSummary(repository).modes);
  const former: Modes = new Map(spans.toReversed().flatMap((span) => span.modes));
  const plan: UndoPlan = { reversals: [], unrecorded: [], made: [], modes: new Map([...present, ...former]) };
  for (const name of new Set([...histories.keys(), ...former.keys()])) {
    const entry = entries.get(name);
    const { before, after, isContested } = histories.get(name) ?? { before: entry, after: entry, isContested: false };
    const hasItsMode = !former.has(name) || former.get(name) === (present.get(name) ?? USUAL_MODE);
    if (entry === before && (hasItsMode || !entry)) continue;
    if (isStandIn(before) || (isStandIn(entry) && !before)) plan.unrecorded.push(name);
    else plan.reversals.push({ name, wanted: before, isContested: isContested || after !== entry });
  }
  const ignored = planIgnored(kept, spans);
  return {
    reversals: [...plan.reversals, ...ignored.reversals.map((reversal) => ({ ...reversal, isIgnored: true }))],
    unrecorded: [...plan.unrecorded, ...ignored.unrecorded],
    made: ignored.made,
    modes: new Map([...plan.modes, ...ignored.modes]),
  };
}
