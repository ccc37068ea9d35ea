import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { chooseSandbox } from "../src/workspace/sandbox/choose.ts";
import { Bot, MAIN } from "../test/support/bot.ts";
import { FakeModel, type Reply, type Seen, type Step } from "../test/support/fake-model.ts";
import { FILES, GOAL } from "./project.ts";
import { AGENT, judge } from "./script.ts";

const PAUSE_MS = { opening: 3000, tool: 600, words: 1500 };

const OPENING = `Goalpost demo. Only the model's replies are scripted, so no account or key is
needed. The gateway, tools, gate, checkpoints and store are real, and work on a
small failing Node project in a temporary folder.

The agent will claim twice to be done when it is not. A failing gate refuses the
first claim. For the second it skips a test, which fools the gate and the judge,
until Goalpost compares the tests by name with those of the start.

$ goalpost run -m "${GOAL}"
`;

const CLOSING = `That receipt is how every completed goal ends. The temporary folder is removed.
To use a real model, run: node dist/main.js init`;

/** Gives a person time to read. A pipe needs none. */
async function pause(milliseconds: number): Promise<void> {
  if (process.stdout.isTTY) await sleep(milliseconds);
}

function paced(answer: (seen: Seen) => Reply): Step {
  return async (seen) => {
    const reply = answer(seen);
    await pause(reply.calls ? PAUSE_MS.tool : PAUSE_MS.words);
    return reply;
  };
}

console.log(OPENING);
await pause(PAUSE_MS.opening);

const model = await FakeModel.start();
model.script("agent", ...AGENT.map((reply) => paced(() => reply))).always("judge", paced(judge));
// Every command is in the script, so the demo may run where no sandbox works.
const { state } = await chooseSandbox({ mode: "auto", network: true });
const GOALPOST_SANDBOX = state === "confined" ? "auto" : "off";
// The bot's home and environment are its own, so the user's settings and keys stay out of this.
const bot = new Bot({ ...model.env, GOALPOST_SANDBOX, NO_COLOR: process.env.NO_COLOR });
try {
  bot.write(FILES);
  const child = spawn(process.execPath, [MAIN, "run", "-m", GOAL], {
    cwd: bot.workspace,
    env: bot.env,
    stdio: ["ignore", "inherit", "inherit"],
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [exitCode] = await once(child, "close");
  process.exitCode = exitCode ?? 1;
} finally {
  await Promise.all([bot.close(), model.close()]);
}
if (process.exitCode === 0) console.log(CLOSING);
else console.error("The demo's goal did not complete.");
