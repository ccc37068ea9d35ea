import { spawn } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { onTestFinished } from "vitest";
import { type Bot, MAIN, SHORT_LIVED } from "../support/bot.ts";
import { until } from "../support/until.ts";

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** The `script` of other systems takes other arguments, and needs a terminal itself. */
export const HAS_PTY = process.platform === "linux";

/** The built program on a real pseudo-terminal, which util-linux's `script` provides. */
export function onTerminal(bot: Bot, args: string[], env = {}, cwd = bot.workspace) {
  const command = `stty cols 200 rows 40; exec ${[process.execPath, ...SHORT_LIVED, MAIN, ...args].map(quote).join(" ")}`;
  const child = spawn("script", ["-qefc", command, "/dev/null"], {
    cwd,
    env: { ...bot.env, TERM: "xterm", SHELL: "/bin/sh", ...env },
  });
  const exited = once(child, "close").then(([code]) => code);
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  let written = "";
  let read = 0;
  child.stdout.setEncoding("utf8").on("data", (text) => {
    written += text;
  });
  const output = () => stripVTControlCharacters(written);
  /** Waits for text after what was last seen, then presses the keys. */
  const sees = async (wanted: string, keys = "") => {
    const found = await until(
      () => output().indexOf(wanted, read) + 1,
      () => `"${wanted}" in:\n${output()}`,
    );
    read = found - 1 + wanted.length;
    child.stdin.write(keys);
  };
  return { sees, output, exited };
}
