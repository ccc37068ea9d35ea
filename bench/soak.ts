import { setTimeout as sleep } from "node:timers/promises";
import { call, verdict } from "../test/support/fake-model.ts";
import { IDLE_MS } from "./growth.ts";
import { mib, ms, PROBED, Rig, type Row, repeat } from "./rig.ts";

const CHATS = 2;
const TURNS_PER_ROUND = 100 * CHATS;
const HEAP_NOISE_MIB = 3;

/** 10,000 turns, each with a real shell command, a checkpoint and a judge's call, in goals that are never replaced. */
export function soak(): Promise<Row[]> {
  return Rig.use({ ...PROBED, GOALPOST_CONTEXT_WINDOW: "16000" }, async (rig) => {
    let commands = 0;
    rig.model.always("judge", verdict("continue", "More to do."));
    rig.model.always("agent", ({ messages }) =>
      messages.at(-1)?.role === "tool" ? "Ran it." : call("shell", { command: `echo ${++commands} > work.txt` }),
    );
    await rig.start();
    const chats = Array.from({ length: CHATS }, () => rig.telegram.openChat());
    const round = async (command: string) => {
      const times = await Promise.all(chats.map((chat) => rig.ask(chat, command, /^⏸.*100\/100/)));
      return Math.max(...times) / TURNS_PER_ROUND;
    };
    // Measured while the chats are still in memory, so that a leak inside a chat shows.
    const after = async (turns: number) => {
      const turnMs = (await repeat(turns / TURNS_PER_ROUND, () => round("/goal resume"))).at(-1) ?? 0;
      await sleep(IDLE_MS / 2);
      return { ...(await rig.probe()), turnMs };
    };
    await round("/goal Keep going\nturns: 100");
    const early = await after(1000 - TURNS_PER_ROUND);
    const late = await after(9000);

    const describe = ({ heap, timers, descriptors, children, disk, turnMs }: typeof early) =>
      `${ms(turnMs)} a turn, ${heap.toFixed(1)} MiB heap, ${timers} timers, ${descriptors} descriptors, ${children} child processes, ${mib(disk)} on disk`;
    const counts = ["timers", "descriptors", "children"] as const;
    const isFlat = late.heap <= early.heap + HEAP_NOISE_MIB && counts.every((name) => late[name] <= early[name] + 2);
    return [
      [
        "Soak, in turns",
        `1,000: ${describe(early)} → ${commands.toLocaleString("en")}: ${describe(late)}`,
        "no leak",
        isFlat,
      ],
    ];
  });
}
