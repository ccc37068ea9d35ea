import { join } from "node:path";
import { quoted } from "../../../workspace/process/quoting.ts";
import type { Addition } from "./plan.ts";

/** The programs that get a variable's hook back, where a script sets that variable itself. */
const PROGRAMS: Record<string, string[]> = {
  NODE_OPTIONS: ["node"],
  PYTHONPATH: ["python", "python3", "pytest", "coverage", "uv", "poetry"],
};

interface Shims {
  /** By path. */
  files: Record<string, string>;
  /** The file for BASH_ENV. Only the command's own shell knows the PATH that the sandbox gives it. */
  startUp: string;
  /** The folder with the shim for `node`, if there is one. */
  nodeFolder?: string;
}

/**
 * A script such as `NODE_OPTIONS=--experimental-vm-modules jest` or `PYTHONPATH=src pytest` drops the hook.
 * For such a project only, a shim on the PATH puts the hook back and then runs the real program.
 */
export function shimsFor(scripts: string, added: readonly Addition[], hooks: string): Shims | undefined {
  // Matches `PYTHONPATH=src`, and a Makefile's `export PYTHONPATH := src`.
  const dropped = added.filter(({ name }) => new RegExp(`\\b${name} *:?=`).test(scripts));
  const shims = dropped.flatMap((addition) => {
    const group = join(hooks, "shims", addition.name);
    return (PROGRAMS[addition.name] ?? []).map((program) => ({
      program,
      folder: join(group, program),
      group,
      addition,
    }));
  });
  if (shims.length === 0) return undefined;
  const startUp = join(hooks, "start-up.sh");
  // A shim for a program that is not installed would mislead a script that looks for it.
  const lines = shims.map(
    ({ program, folder }) => `if command -v ${program} >/dev/null; then PATH=${quoted(folder)}:$PATH; fi`,
  );
  const files = Object.fromEntries([
    [startUp, ["unset BASH_ENV", ...lines, ""].join("\n")],
    ...shims.map(({ program, folder, group, addition }) => [join(folder, program), shim(program, group, addition)]),
  ]);
  return { files, startUp, nodeFolder: shims.find(({ program }) => program === "node")?.folder };
}

/** It takes its group off the PATH first, since a version manager such as pyenv would otherwise call it again for ever. */
function shim(program: string, group: string, { name, text, separator }: Addition): string {
  return `#!/bin/sh
rest=$PATH: kept=
while [ -n "$rest" ]; do
  case \${rest%%:*} in ${quoted(group)}/*) ;; *) kept=$kept\${rest%%:*}: ;; esac
  rest=\${rest#*:}
done
PATH=\${kept%:}
case \${${name}-} in
  *${quoted(text)}*) ;;
  "") export ${name}=${quoted(text)} ;;
  *) export ${name}=${quoted(text + separator)}"$${name}" ;;
esac
exec ${program} "$@"
`;
}
