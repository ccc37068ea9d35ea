import { execFileSync, fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { write } from "./setup.ts";

const SCRIPT = fileURLToPath(new URL("as-user.mjs", import.meta.url));
const IS_ROOT = process.getuid?.() === 0;
const NOBODY = { uid: 65534, gid: 65534 };
/** Root stays root where no other user can run this Node.js on this checkout, as when either lies in /root. */
const dropsRoot = IS_ROOT && spawnSync(process.execPath, ["--check", SCRIPT], NOBODY).status === 0;

/** A Goalpost process of an ordinary user, whose home lies outside /tmp and holds `files`. */
export function startUser(files: Record<string, string>, variables: Record<string, string>) {
  const home = realpathSync(mkdtempSync(join(dropsRoot ? "/home" : homedir(), "goalpost-test-")));
  const add = (more: Record<string, string>) => {
    write(home, more);
    if (dropsRoot) execFileSync("chown", ["-R", `${NOBODY.uid}:${NOBODY.gid}`, home]);
  };
  add(files);
  const env = { PATH: process.env.PATH, HOME: home, ...variables };
  const child = fork(SCRIPT, { ...(dropsRoot && NOBODY), cwd: home, env, execArgv: [] });
  const exited = once(child, "exit");
  return {
    home,
    add,
    pid: child.pid,
    async ask(request: object) {
      child.send(request);
      return (await once(child, "message"))[0] as { exitCode?: number; output?: string; refusal?: string };
    },
    async close() {
      child.kill();
      await exited;
      rmSync(home, { recursive: true, force: true });
    },
  };
}
