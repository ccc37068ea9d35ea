import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { call, verdict } from "../test/support/fake-model.ts";
import type { FakeTelegramChat } from "../test/support/fake-telegram.ts";
import { MESSAGE_EVERY_MS, median, ms, percentile, Rig, type Row } from "./rig.ts";

const GOALS = 50;
const SAMPLES = 300;
/** Answers queue behind the goals' own messages at Telegram's pace, which could stretch the samples over an hour. */
const LONGEST_RUN_MS = 180_000;
const PAUSE_MS = 20;
const TARGET_MS = 100;

export async function busyGoals(): Promise<Row[]> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return Rig.use({ GOALPOST_SANDBOX: "bubblewrap" }, (rig) => measure(rig, server)).finally(() => server.close());
}

/** A long command connects to `server`, which shows that the command is running and, later, that it has ended. */
async function measure(rig: Rig, server: Server): Promise<Row[]> {
  const longCommand = `exec 3<>/dev/tcp/127.0.0.1/${(server.address() as AddressInfo).port}; sleep 600`;
  const chats = Array.from({ length: GOALS }, () => rig.telegram.openChat());
  const started = new Set<FakeTelegramChat>();
  let turns = 0;
  let onLongCommand: ((chat: FakeTelegramChat) => void) | undefined;
  rig.model.always("agent", ({ messages, text }) => {
    if (messages.at(-1)?.role === "tool") return "Ran it.";
    const chat = chats[Number(/Task (\d+)/.exec(text)?.[1])];
    const command = `echo ${Math.random()} > work.txt; ${onLongCommand ? longCommand : "echo written"}`;
    started.add(chat);
    onLongCommand?.(chat);
    onLongCommand = undefined;
    return call("shell", { command });
  });
  // The judge is asked only once the gate has passed.
  rig.model.always("judge", () => verdict("continue", `More to do after ${++turns} turns.`));
  await rig.start();
  await Promise.all(chats.map((chat, n) => rig.ask(chat, `/goal Task ${n}\nturns: 100\ngate: test -s work.txt`, /^⊙/)));
  await rig.until(() => started.size === GOALS);

  const ask = async (chat: FakeTelegramChat, command: string, wanted: RegExp) => {
    await sleep(PAUSE_MS);
    return rig.ask(chat, command, wanted);
  };
  let stopSent = 0;
  const stopAndResume = async (chat: FakeTelegramChat) => {
    await sleep(PAUSE_MS);
    stopSent = performance.now();
    const time = await rig.ask(chat, "/stop", /^⏹/);
    await rig.ask(chat, "/goal resume", /^▶/);
    return time;
  };
  const [began, turnsBefore] = [performance.now(), turns];
  const sample = async (index: number) => {
    // A sample causes about 13 calls to Telegram, which takes 30 a second.
    await sleep(MESSAGE_EVERY_MS / 2);
    // The stride spreads the samples over the queue for slots.
    const any = chats[(index * 17) % GOALS];
    const status = await ask(any, "/goal status", /^Goal: /);
    const anywhere = await stopAndResume(any);
    const connected = once(server, "connection");
    const running = await new Promise<FakeTelegramChat>((resolve) => {
      onLongCommand = resolve;
    });
    const [socket]: Socket[] = await connected;
    const closed = once(socket.resume(), "close").then(() => performance.now());
    const inCommand = await stopAndResume(running);
    return { status, anywhere, inCommand, ended: (await closed) - stopSent };
  };
  const samples: Awaited<ReturnType<typeof sample>>[] = [];
  while (samples.length < SAMPLES && performance.now() - began < LONGEST_RUN_MS)
    samples.push(await sample(samples.length));

  const summarize = (key: keyof (typeof samples)[0]) => {
    const times = samples.map((sample) => sample[key]);
    const p99 = percentile(times, 0.99);
    return { result: `${ms(median(times))}, p99 ${ms(p99)}`, isMet: p99 <= TARGET_MS };
  };
  const stopRow = (name: string, key: "inCommand" | "anywhere"): Row => {
    const { result, isMet } = summarize(key);
    return [name, result, `p99 ≤ ${TARGET_MS} ms`, isMet];
  };
  const rate = (1000 * (turns - turnsBefore)) / (performance.now() - began);
  return [
    stopRow(`\`/stop\` of a goal in a command, among ${GOALS} goals`, "inCommand"),
    ["The same, until the command has ended", summarize("ended").result],
    stopRow("`/stop` of any of those goals", "anywhere"),
    ["`/goal status` of any of those goals", summarize("status").result],
    ["Their work meanwhile", `${rate.toFixed(1)} turns a second, over ${samples.length} samples`],
  ];
}
