import { setTimeout as sleep } from "node:timers/promises";
import { verdict } from "../test/support/fake-model.ts";
import { median, mib, ms, percentile, Rig, type Row, repeat, writesOneFile } from "./rig.ts";

const GOALS = 1000;
const ROUNDS = 3;
const SAMPLES = 300;

export function manyGoals(): Promise<Row[]> {
  return Rig.use({}, async (rig) => {
    const turns = new Array(GOALS + SAMPLES).fill(0);
    const write = writesOneFile();
    rig.model.always("judge", verdict("continue", "More to do.")).always("agent", (seen) => {
      const reply = write(seen);
      if (!reply.calls) turns[Number(/Task (\d+)/.exec(seen.text)?.[1])]++;
      return reply;
    });
    await rig.start();
    // The extra goals are the ones to be stopped, so that a thousand are active throughout.
    const chats = turns.map(() => rig.telegram.openChat());
    await Promise.all(chats.map((chat, index) => rig.ask(chat, `/goal Task ${index}\nturns: 100`, /^⊙/)));
    await rig.until(() => Math.min(...turns) >= 1);

    const sample = (command: string, wanted: RegExp, first: number) =>
      repeat(SAMPLES, async (index) => {
        await sleep(20);
        return rig.ask(chats[first + index], command, wanted);
      });
    const status = await sample("/goal status", /^Goal: /, 0);
    const stop = await sample("/stop", /^⏹/, GOALS);
    const running = () => turns.slice(0, GOALS);
    await rig.until(() => Math.max(...running()) > ROUNDS);

    const [least, most] = [Math.min(...running()), Math.max(...running())];
    const peak = rig.memory("VmHWM");
    const latency = (name: string, times: number[]): Row => {
      const p99 = percentile(times, 0.99);
      return [
        `${name} with 1,000 goals active`,
        `p99 ${ms(p99)}; median ${ms(median(times))}`,
        "p99 ≤ 100 ms",
        p99 <= 100,
      ];
    };
    return [
      latency("/goal status", status),
      latency("/stop", stop),
      [
        "1,000 active goals",
        `${mib(peak)} at the peak; ${least} to ${most} turns each`,
        "≤ 300 MiB, none starved",
        peak <= 300 && most - least <= 2,
      ],
    ];
  });
}
