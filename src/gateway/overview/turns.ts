import type { ChatWork, TreePair } from "../../adapters/web/work-view.ts";
import { KEPT_TURNS } from "../../chat/logs.ts";
import { Refusal } from "../../util/errors.ts";
import { ifAvailable } from "./available.ts";
import { historyOf, type Source } from "./history.ts";

/** A chat's turns, and what each of them changed. */
export function turnsOf(source: Source): ChatWork {
  const { id, record, logs, inspector } = source;
  const endsOf = async (sequence: number): Promise<{ pair: TreePair; goalId: string }> => {
    const { before, after, goalId = "" } = (await logs.traces.range(sequence, sequence + 1))[0]?.value ?? {};
    if (!before || !after) throw new Refusal("There is no checkpoint of that turn.");
    return { pair: { before, after }, goalId };
  };
  return {
    turns: { count: record.traceCount, kept: KEPT_TURNS, range: (from, to) => logs.traces.range(from, to) },
    async running() {
      const { turn, goal } = record;
      // The number comes from the record that the list of turns does, so the two cannot disagree.
      const number = (goal?.spent.turns ?? 0) + 1;
      return turn && { kind: turn.kind, number, calls: (await ifAvailable(inspector.calls(id))) ?? [] };
    },
    async changes(sequence) {
      const { pair, goalId } = await endsOf(sequence);
      return historyOf(source, goalId)?.changes(pair) ?? inspector.changes(id, { goalId, pair });
    },
    async diff(sequence, part) {
      const { pair, goalId } = await endsOf(sequence);
      const range = { ...pair, ...part };
      return historyOf(source, goalId)?.diff(range) ?? inspector.diff(id, { goalId, ...range });
    },
  };
}
