import { expect, test } from "vitest";
import { count, type Evidence, failuresOf } from "../bench/chaos/count.ts";
import { runChaos } from "../bench/chaos/run.ts";
import { servers } from "./store/backends.ts";

const SET = "⊙ Goal set (20-turn budget): job-1 needs marks";
const PAUSED = "⏸ Goal paused — Goalpost restarted 3 times without finishing a turn.";
const RESUMED = "▶ Goal resumed (20-turn budget): job-1 needs marks";
const ACHIEVED = "✓ Goal achieved: job-1";
const REFUSED = "The model could not answer: overloaded";
const NOTHING = { lost: [], stranded: [], replayed: [], invalid: [] };

/** Every text in `sent` went out before the bot wrote anything. */
function counted(sent: string[], heard: string[], rest: Partial<Evidence> = {}) {
  const chats = [{ platform: "telegram", sent: sent.map((text) => ({ text, at: 0 })), heard }];
  return count({ chats, marks: [], brokenRules: [], ...rest });
}

test("a message is lost unless it is answered, or refused in its own place in the queue", () => {
  const asks = ["ask-1", "ask-2", "ask-3"];
  expect(counted(asks, ["answer-1", REFUSED, "answer-3"])).toMatchObject(NOTHING);
  expect(counted(asks, ["answer-1", "answer-22", "answer-3"]).lost).toEqual(["telegram: ask-2"]);
  expect(counted(asks, [REFUSED, REFUSED, "answer-2"]).lost).toEqual(["telegram: ask-3"]);
  expect(counted(asks, ["answer-1", REFUSED]).lost).toEqual(["telegram: ask-3"]);
  expect(counted(["/goal job-2"], [SET, ACHIEVED]).lost).toEqual(["telegram: /goal job-2"]);
  expect(counted(["/goal resume"], [SET, PAUSED]).lost).toEqual(["telegram: /goal resume"]);
});

test("a goal is stranded unless the last word on it is its completion or why it stopped", () => {
  expect(counted([], [SET, PAUSED, RESUMED, ACHIEVED]).stranded).toEqual([]);
  expect(counted([], [SET, PAUSED]).stranded).toEqual([]);
  expect(counted([], [SET, "report-1"]).stranded).toEqual(["job-1"]);
  expect(counted([], [SET, PAUSED, RESUMED]).stranded).toEqual(["job-1"]);
  expect(counted([], [SET, ...[SET, ACHIEVED].map((text) => text.replace("-1", "-2"))]).stranded).toEqual(["job-1"]);
});

test("a replayed tool, an invalid history and an idle run each fail, and a repeated message does not", () => {
  const heard = [SET, SET, "answer-2", "answer-2", ACHIEVED];
  const failures = (rest: Partial<Evidence>, faults = { model: 1 }) =>
    failuresOf(counted(["ask-2"], heard, { marks: ["a", "b"], ...rest }), faults, 2);
  expect(counted([], heard).repeats).toEqual({ telegram: 2 });
  expect(failures({})).toEqual([]);
  expect(failures({ marks: ["a", "b", "a"] })).toEqual(["replayed: a"]);
  expect(failures({ trespasses: ["box-1 worked on job-1"] })).toEqual(["twoOwners: box-1 worked on job-1"]);
  expect(failures({ brokenRules: ["a call has no result"] })).toEqual(["invalid: a call has no result"]);
  expect(failures({ marks: [] }, { model: 0 })).toEqual([
    "too little happened: 0 tool calls",
    "too little happened: 0 model faults",
  ]);
});

test("kills and faults lose no message, strand no goal, replay no tool and break no history", async () => {
  const { failures, findings, kills } = await runChaos({ kills: 8, chats: 4, seed: 1 });
  expect(failures).toEqual([]);
  expect({ kills, ...findings }).toMatchObject({ kills: 8, ...NOTHING });
}, 600_000);

for (const { name, available, create } of servers) {
  test.skipIf(!available)(`nor do reset and silent connections to ${name}`, { timeout: 600_000 }, async () => {
    const { failures, faults } = await runChaos({ kills: 4, chats: 4, seed: 2, store: (await create(11)).url });
    expect(failures).toEqual([]);
    expect(faults.store).toBeGreaterThan(0);
  });

  test.skipIf(!available)(`nor do machines that are killed or cut off from ${name}`, { timeout: 600_000 }, async () => {
    const store = (await create(11)).url;
    const { failures, faults, findings } = await runChaos({ kills: 4, chats: 4, seed: 3, machines: 2, store });
    expect(failures).toEqual([]);
    expect(Math.min(faults["machine kill"], faults["long cut"], findings.work.moves)).toBeGreaterThan(0);
  });
}
