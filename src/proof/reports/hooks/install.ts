import { constants, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { readStart } from "../../../workspace/files.ts";
import { permits } from "../../../workspace/paths.ts";
import { withoutSecrets } from "../../../workspace/process/environment.ts";
import type { Workspace } from "../../../workspace/types.ts";
import { goWrapper } from "./go.ts";
import { nodePreload } from "./node.ts";
import type { Plan } from "./plan.ts";
import { pythonHook } from "./python.ts";

const MAX_SETTINGS_BYTES = 256 * 1024;
/** Matches a character that some variable cannot carry in a path, such as the `:` that ends one in PYTHONPATH. */
const UNQUOTABLE = /["':\\$\n]/;
/** Matches `--permission`, under which Node.js refuses to start with a preload from outside the allowed folders. */
const NODE_PERMISSIONS = /--(experimental-)?permission\b/;

interface Place {
  workspace: Workspace;
  command: string;
  /** The variables that the caller sets. */
  given: Record<string, string>;
  hooks: string;
  records: string;
}

/** Writes the hooks, and gives the variables that make Node.js, Python and Go load them. */
export async function installHooks({
  workspace,
  command,
  given,
  hooks,
  records,
}: Place): Promise<Record<string, string>> {
  if (UNQUOTABLE.test(hooks)) return {};
  const [manifest, makefile, goSettings] = await Promise.all([
    textOf(join(workspace.folder, "package.json")),
    command.includes("make") ? textOf(join(workspace.folder, "Makefile")) : "",
    textOf(goSettingsFile()),
  ]);
  const scripts = [command, manifest, makefile].join("\n");
  // Coverage tools pass over what lies in a folder of this name.
  const preload = join(hooks, "node_modules", "goalpost-tests.cjs");
  const [python, go] = [join(hooks, "python"), join(hooks, "go-test")];
  const hasSpace = hooks.includes(" ");
  const added: Plan["added"] = [
    { name: "NODE_OPTIONS", text: `--require ${hasSpace ? `"${preload}"` : preload}`, separator: " " },
    { name: "PYTHONPATH", text: python, separator: ":" },
    { name: "GOFLAGS", text: hasSpace ? `"-exec='${go}'"` : `-exec=${go}`, separator: " " },
  ];
  const plan: Plan = { records, added };
  write(preload, nodePreload(plan));
  write(join(python, "sitecustomize.py"), pythonHook(plan));
  write(go, goWrapper(plan));

  const { NODE_OPTIONS, PYTHONPATH, GOFLAGS } = process.env;
  const own: Record<string, string | undefined> = {
    ...withoutSecrets({ NODE_OPTIONS, PYTHONPATH, GOFLAGS }, [], []),
    ...given,
  };
  // The variable would hide what `go env -w` has saved, such as `GOFLAGS=-tags=sqlite`.
  own.GOFLAGS ||= /^GOFLAGS=(.*)$/m.exec(goSettings)?.[1];
  const isUsable: Record<string, boolean> = {
    NODE_OPTIONS: !NODE_PERMISSIONS.test(`${scripts} ${own.NODE_OPTIONS}`),
    // A disk can be mounted so that nothing on it may run.
    GOFLAGS: permits(go, constants.X_OK),
  };
  return Object.fromEntries(
    added
      .filter(({ name }) => isUsable[name] !== false)
      .map(({ name, text, separator }) => [name, own[name] ? text + separator + own[name] : text]),
  );
}

function goSettingsFile(): string {
  const { GOENV, XDG_CONFIG_HOME } = process.env;
  const isMac = process.platform === "darwin";
  const folder = isMac ? join(homedir(), "Library/Application Support") : XDG_CONFIG_HOME || join(homedir(), ".config");
  return GOENV || join(folder, "go", "env");
}

function textOf(path: string): Promise<string> {
  return readStart(path, MAX_SETTINGS_BYTES).then(
    ({ bytes }) => bytes.toString(),
    () => "",
  );
}

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755, flag: "wx" });
}
