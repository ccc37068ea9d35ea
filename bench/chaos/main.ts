import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { type Options, runChaos } from "./run.ts";

const between = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const options = new Command("npm run chaos --")
  .description("Kills the built program again and again while it works, and counts what that cost.")
  .option("--kills <n>", "how often to send SIGKILL", between(1, 1000), 200)
  .option("--chats <n>", "chats, half on Telegram and half on Discord", between(2, 100), 20)
  .option("--seed <n>", "seed of the random choices", between(0, 2 ** 32), 1)
  .option("--store <url>", "an empty PostgreSQL or Redis database on loopback, whose connections then fail too")
  .option(
    "--machines <n>",
    "machines besides the gateway, which are killed and cut off too; needs --store",
    between(1, 8),
  )
  .parse()
  .opts<Options>();
if (options.machines && !options.store) throw new Error("--machines needs --store.");

const startedAt = Date.now();
const { findings, faults, kills, failures, evidence, programLog } = await runChaos(options, (done) => {
  if (done % 10 === 0) console.error(`${done} of ${options.kills} kills`);
});
const { work } = findings;
const list = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, total]) => `${name} ${total}`)
    .join(", ");

console.log(`${kills} kills, ${options.chats} chats, seed ${options.seed}, ${Math.round((Date.now() - startedAt) / 1000)} s
Faults injected    ${list(faults)}
Messages sent      ${work.messages} (${work.answers} questions answered)
Goals set          ${work.goals} (${work.achieved} achieved, ${work.pauses} pauses announced)
Tool calls run     ${work.tools}
Chats moved        ${work.moves} (${work.cleared} goals dropped with a machine that was away)

Messages lost      ${findings.lost.length}
Goals stranded     ${findings.stranded.length}
Tools replayed     ${findings.replayed.length}
Invalid histories  ${findings.invalid.length}
Two owners         ${findings.twoOwners.length}
Messages repeated  ${list(findings.repeats)}`);

if (failures.length > 0) {
  const folder = mkdtempSync(join(tmpdir(), "goalpost-chaos-"));
  writeFileSync(join(folder, "evidence.json"), JSON.stringify(evidence, undefined, 1));
  writeFileSync(join(folder, "program.log"), programLog);
  console.error(`\nFailed:\n${failures.join("\n")}\n\nThe chats and the program's log are in ${folder}`);
  process.exitCode = 1;
}
