import { verdict } from "../test/support/fake-model.ts";
import { Rig, type Row, writesOneFile } from "./rig.ts";

/** Runs a goal to its turn limit in a window small enough to force compactions. */
export function requests(): Promise<Row[]> {
  return Rig.use({ GOALPOST_CONTEXT_WINDOW: "16000" }, async (rig) => {
    rig.model.options.record = true;
    rig.model.always("agent", writesOneFile()).always("judge", verdict("continue", "More to do."));
    await rig.start();
    await rig.ask(rig.telegram.openChat(), "/goal Make the tests pass\nturns: 100", /^⏸/);

    const sent = rig.model.requests.filter(({ role }) => role !== "judge");
    const pairs = sent
      .slice(1)
      .flatMap((next, index) => (next.role === "agent" && sent[index].role === "agent" ? [[sent[index], next]] : []));
    // A body ends with the brackets that close its list of messages.
    const extending = pairs.filter(([earlier, next]) => next.raw.startsWith(earlier.raw.slice(0, -2))).length;
    const bytes = Buffer.byteLength(sent[0].raw);
    const compactions = rig.model.seen("summary").length;
    return [
      ["First model request of a goal", `${bytes} bytes`, "≤ 10,000 bytes", bytes <= 10_000],
      [
        "Requests that extend the previous one",
        `${extending} of ${pairs.length}, around ${compactions} compactions`,
        "all",
        extending === pairs.length,
      ],
    ];
  });
}
