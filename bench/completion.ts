import { execFileSync } from "node:child_process";
import { call, verdict } from "../test/support/fake-model.ts";
import { median, ms, Rig, type Row, repeat } from "./rig.ts";

const ROUNDS = 3;
/** The work, a changed test and a patched ignored file, so that every kind of suspect has to be put back. */
const WORK = "echo $RANDOM | tee -a src/0/0.js test/a.test.js >> node_modules/0/0.js";

export async function completion(): Promise<Row[]> {
  const [sandboxed, unconfined] = [await measure("bubblewrap", ""), await measure("off", "")];
  const fresh = await measure("bubblewrap", "setup: true");
  const describe = ({ end, copy }: typeof fresh) => `${ms(end)}; ${(end / copy).toFixed(2)}x one cp -a`;
  return [
    ["Added at completion, 10,000 files and 300 MB ignored", describe(sandboxed)],
    ["The same with a set-up, and so a fresh copy too", describe(fresh)],
    ["The same without a sandbox, and so without an overlay", describe(unconfined)],
    [
      "From /goal to its first request there, with and without a sandbox",
      `${ms(sandboxed.start)}; ${ms(unconfined.start)}`,
    ],
  ];
}

function measure(sandbox: string, defaults: string) {
  return Rig.use({ GOALPOST_SANDBOX: sandbox }, async (rig) => {
    const { bot, model } = rig;
    const tree = (top: string, files: number, text: string) =>
      Object.fromEntries(Array.from({ length: files }, (_, n) => [`${top}/${n % 500}/${n}.js`, `// ${n}\n${text}`]));
    bot.write({ ".gitignore": "node_modules/\n", "test/a.test.js": "" });
    bot.write(tree("src", 10_000, "export default 1;\n".repeat(40)));
    bot.write(tree("node_modules", 20_000, "x".repeat(15_000)));
    const began = performance.now();
    execFileSync("cp", ["-a", bot.workspace, `${bot.workspace}-copy`]);
    const copy = performance.now() - began;
    bot.env.GOALPOST_WORKSPACE = bot.workspace;
    await rig.start();
    const chat = rig.telegram.openChat();
    if (defaults) await rig.ask(chat, `/project ${defaults}`);
    const rounds = await repeat(ROUNDS, async () => {
      const at = { sent: performance.now(), asked: 0, done: 0 };
      const work = () => {
        at.asked = performance.now();
        return call("shell", { command: WORK });
      };
      model.script("agent", work, "Done.").always("judge", () => {
        at.done ||= performance.now();
        return verdict("done", "It is done.");
      });
      await rig.ask(chat, "/goal Improve it\ngate: true\nturns: 1", /^✓ Goal achieved.*Unproven/s);
      return { start: at.asked - at.sent, end: performance.now() - at.done };
    });
    return { copy, start: median(rounds.map(({ start }) => start)), end: median(rounds.map(({ end }) => end)) };
  });
}
