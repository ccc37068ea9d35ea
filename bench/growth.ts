import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../test/support/fake-model.ts";
import { MESSAGE_EVERY_MS, median, mib, ms, PROBED, Rig, type Row, repeat, writesOneFile } from "./rig.ts";

/** Longer than the gateway keeps an idle chat in memory. */
export const IDLE_MS = 27_000;

const SAMPLES = 15;

const heap = async (rig: Rig) => `${(await rig.probe()).heap.toFixed(1)} MiB heap`;

/** Calls `grow` until each size is reached, and measures at that size. */
async function atSizes(
  rig: Rig,
  sizes: number[],
  grow: (index: number) => Promise<unknown>,
  measure: () => Promise<string>,
) {
  const results = await repeat(sizes.length, async (step) => {
    const from = sizes[step - 1] ?? 0;
    await rig.fill(() => repeat(sizes[step] - from, (index) => grow(from + index)));
    return `${sizes[step].toLocaleString("en")}: ${await measure()}`;
  });
  return results.join(" → ");
}

export function history(): Promise<Row[]> {
  return Rig.use(PROBED, async (rig) => {
    await rig.start();
    const chat = rig.telegram.openChat();
    const exchange = (index: number) => rig.exchange(chat, `Message ${index}, of an ordinary length.`);
    const measure = async () => {
      const times = await repeat(SAMPLES, async (index) => (await exchange(index)).request);
      return `${ms(median(times))} to the model, ${await heap(rig)}`;
    };
    return [["History, in exchanges", await atSizes(rig, [100, 1000], exchange, measure)]];
  });
}

export function finishedGoals(): Promise<Row[]> {
  return Rig.use(PROBED, async (rig) => {
    rig.model.always("agent", writesOneFile());
    await rig.start();
    const chat = rig.telegram.openChat();
    const finish = async (index: number) => {
      await rig.ask(chat, "/new", /fresh/);
      return rig.ask(chat, `/goal Task ${index}`, /^✓/);
    };
    const measure = async () => {
      const times = await repeat(SAMPLES, (index) => sleep(4 * MESSAGE_EVERY_MS).then(() => finish(index)));
      return `${ms(median(times))} a goal, ${await heap(rig)}, ${mib((await rig.probe()).disk)} on disk`;
    };
    return [["Finished goals in one chat", await atSizes(rig, [100, 1000], finish, measure)]];
  });
}

export function toolOutput(): Promise<Row[]> {
  return Rig.use({}, async (rig) => {
    await rig.start();
    const chat = rig.telegram.openChat();
    const print = async (megabytes: number) => {
      rig.model.script("agent", call("shell", { command: `yes 'a line of output' | head -c ${megabytes}000000` }));
      await sleep(MESSAGE_EVERY_MS);
      const time = await rig.ask(chat, "Print it", /^OK/);
      return `${megabytes} MB: ${ms(time)}, ${mib(rig.memory("VmHWM"))} peak`;
    };
    await repeat(3, () => print(1));
    return [["Tool output", [await print(1), await print(10), await print(100)].join(" → ")]];
  });
}

export function storedChats(): Promise<Row[]> {
  return Rig.use(PROBED, async (rig) => {
    const { telegram, model, bot } = rig;
    await rig.start();
    let resumeMs = 0;
    const addHundred = () =>
      Promise.all(Array.from({ length: 100 }, () => rig.ask(telegram.openChat(), "Hello", /^OK/)));
    const measure = async () => {
      const turnMs = median(
        await repeat(SAMPLES, async () => (await rig.exchange(telegram.openChat(), "Hello")).request),
      );
      await sleep(IDLE_MS);
      const idleHeap = await heap(rig);

      let asked = 0;
      const hang = () => {
        asked = performance.now();
        return { hang: true as const };
      };
      model.script("agent", hang, hang);
      const chat = telegram.openChat();
      await rig.ask(chat, "/goal Carry on after a crash");
      await rig.until(() => asked);
      await bot.stop("SIGKILL");
      const killed = performance.now();
      await rig.start();
      await rig.until(() => asked > killed);
      resumeMs = asked - killed;
      await rig.ask(chat, "/stop", /^⏹/);
      return `${ms(turnMs)} to the model, ${idleHeap} when idle, restart ${ms(resumeMs)}`;
    };
    const growth = await atSizes(rig, [10, 100], addHundred, measure);
    return [
      ["Restart to work resumed, 10,000 stored chats", ms(resumeMs)],
      ["Stored chats, in hundreds", growth],
    ];
  });
}
