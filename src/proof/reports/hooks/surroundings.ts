import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { readStart } from "../../../workspace/files.ts";
import { withoutSecrets } from "../../../workspace/process/environment.ts";

const MAX_FILE_BYTES = 256 * 1024;
/** Matches `npm test`. */
const PACKAGE_MANAGER = /\b(npm|npx|pnpm|yarn|bun)\b/;

/** The command, with the project's scripts that it may run. */
export async function scriptsBehind(command: string, folder: string): Promise<string> {
  const makefile = command.includes("make") ? await textOf(join(folder, "Makefile")) : "";
  const manifest = PACKAGE_MANAGER.test(command + makefile) ? await textOf(join(folder, "package.json")) : "";
  return [command, makefile, manifest].join("\n");
}

/** The values that the command would get without the hooks, of the variables that the hooks use. */
export async function usersVariables(given: Record<string, string>): Promise<Record<string, string | undefined>> {
  const { NODE_OPTIONS, PYTHONPATH, GOFLAGS, BASH_ENV, TURBO_FORCE } = process.env;
  const own = { ...withoutSecrets({ NODE_OPTIONS, PYTHONPATH, GOFLAGS, BASH_ENV, TURBO_FORCE }, [], []), ...given };
  // The variable would hide what `go env -w` has saved, such as `GOFLAGS=-tags=sqlite`.
  return { ...own, GOFLAGS: own.GOFLAGS || /^GOFLAGS=(.*)$/m.exec(await textOf(goSettingsFile()))?.[1] };
}

function goSettingsFile(): string {
  const { GOENV, XDG_CONFIG_HOME } = process.env;
  const isMac = process.platform === "darwin";
  const folder = isMac ? join(homedir(), "Library/Application Support") : XDG_CONFIG_HOME || join(homedir(), ".config");
  return GOENV || join(folder, "go", "env");
}

/** Empty if the file cannot be read. Settings are often links into a folder of dotfiles. */
async function textOf(path: string): Promise<string> {
  try {
    return (await readStart(await realpath(path), MAX_FILE_BYTES)).bytes.toString();
  } catch {
    return "";
  }
}
