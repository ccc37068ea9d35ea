import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../../src/workspace/paths.ts";
import { temporaryFolder } from "../../workspace/setup.ts";

/** A PATH whose git calls itself Ubuntu 22.04's, until it is upgraded in its place. It needs a real process. */
export function oldGit() {
  const folder = temporaryFolder();
  const version = join(folder, "version");
  const script = `#!/bin/sh
case "$1" in version | --version) cat ${version} 2>/dev/null && exit ;; esac
exec ${findProgram("git")} "$@"`;
  writeFileSync(version, "git version 2.34.1\n");
  writeFileSync(join(folder, "git"), script, { mode: 0o755 });
  return { env: { PATH: `${folder}:${process.env.PATH}` }, upgrade: () => rmSync(version) };
}
