import { existsSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../src/util/errors.ts";
import { tryGit } from "./git.ts";

export interface Commands {
  gate: string;
  /** Runs once in each temporary checkout, at the newest commit. */
  install?: string;
  /** For a gate that does not build. It has run before the goal starts, and the agent runs it after its change. */
  build?: string;
}

export interface Project extends Commands {
  folder: string;
}

const PYTHON_FILES = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"];

function obviousCommands(folder: string): Commands {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (has("Cargo.toml")) return { gate: "cargo test" };
  if (has("go.mod")) return { gate: "go test ./..." };
  if (has("pom.xml")) return { gate: "mvn -B test" };
  if (PYTHON_FILES.some(has)) {
    const venv = [".venv", "venv"].find((name) => has(`${name}/pyvenv.cfg`));
    return { gate: `${venv ? `${venv}/bin/python` : "python3"} -m pytest` };
  }
  if (has("package.json")) return { gate: "npm test" };
  if (has("CMakeLists.txt"))
    return { gate: "cmake --build build && ctest --test-dir build", install: "cmake -S . -B build" };
  if (has("Makefile")) return { gate: "make test" };
  throw new Refusal(`Cannot tell how ${folder} is tested. Name the command with --gate.`);
}

export function projectAt(path: string, given: Partial<Commands>): Project {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Refusal(`There is no folder ${path}.`);
  const folder = realpathSync(path);
  const top = tryGit(folder, ["rev-parse", "--show-toplevel"])?.trim();
  if (!top) throw new Refusal(`${folder} is not a git checkout.`);
  if (top !== folder) throw new Refusal(`${folder} is inside a repository. Name its top folder, ${top}.`);
  for (const name of ["gate", "install", "build"] as const) {
    if (given[name]?.trim() === "") throw new Refusal(`--${name} needs a command.`);
  }
  const { gate, install }: Commands = given.gate ? { gate: given.gate } : obviousCommands(folder);
  return { folder, gate, install: given.install ?? install, build: given.build };
}
