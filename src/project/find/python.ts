import { quoted } from "../../workspace/process/quoting.ts";
import { type Base, tableAt } from "./base.ts";
import type { Part } from "./part.ts";
import { unwrapped } from "./programs.ts";

/** Matches `tests/test_total.py` and `total_test.py`. */
const TEST_FILE = /(^|\/)(test_[^/]*|[^/]*_test|tests)\.py$/;
/** Matches `requirements.txt`, `requirements-dev.txt`, `test-requirements.txt` and `requirements/test.txt`. */
const REQUIREMENTS = /^(requirements([-_./](dev|tests?|testing|base))?|(dev|tests?)[-_/]requirements)\.txt$/;
/** Matches the extras and groups that hold what the checks need. */
const FOR_CHECKS = /^(tests?|testing|dev|lint|typing)$/;
const SETTINGS = ["pyproject.toml", "setup.py", "setup.cfg"];

interface Tooling {
  command: string;
  update?: string;
  inputs: string[];
  /** What goes before a tool's name, so that it runs in the project's environment. */
  runner: string;
  /** The text that names every package which is installed. */
  declared: string;
}

export async function pythonPart(base: Base, folder: string): Promise<Part> {
  const files = base.under(folder);
  const project = await base.toml(folder, "pyproject.toml");
  const tools = tableAt(project, "tool");
  const isDjango = base.has(folder, "manage.py");
  const { command, update, inputs, runner, declared } = base.has(folder, "uv.lock")
    ? await withUv(base, folder, project)
    : base.has(folder, "poetry.lock") || "poetry" in tools
      ? await withPoetry(base, folder)
      : await withPip(base, folder, project);
  const has = (tool: string): boolean => new RegExp(`(^|["'\\s])${tool}($|["'\\s=<>~!\\[;])`, "m").test(declared);
  const isPip = runner.startsWith(".venv");
  const tests = [
    ...(isDjango && !has("pytest-django") ? [`${runner}python manage.py test`] : []),
    has("pytest") || isPip ? `${runner}python -m pytest` : `${runner}python -m unittest discover`,
  ];
  const hasTests = files.some((path) => TEST_FILE.test(path));
  const others = [
    ...(has("ruff") ? [`${runner}ruff check .`] : []),
    // Without `files`, only the project's own command says what mypy is to read.
    ...(has("mypy") && "files" in tableAt(tools, "mypy") ? [`${runner}mypy`] : []),
  ];
  return {
    install: {
      command: isPip && hasTests && !has("pytest") ? `${command} pytest` : command,
      update,
      into: ".venv",
      holds: hasTests && (isPip || has("pytest")) ? ["bin/pytest"] : [],
      inputs,
    },
    tests: hasTests ? tests : [],
    others,
    adopt(words) {
      let bare = words;
      for (let inner = unwrapped(bare); inner; inner = unwrapped(bare)) bare = inner;
      const [tool = "", ...parameters] = bare;
      if (tool === "pytest" || tool === "unittest") return [`${runner}python -m`, tool, ...parameters].join(" ");
      return /^\w+$/.test(tool) && has(tool) ? `${runner}${bare.join(" ")}` : undefined;
    },
    covers: () => hasTests,
  };
}

function wantedIn(table: Record<string, unknown>): string[] {
  return Object.keys(table).filter((name) => FOR_CHECKS.test(name));
}

/** The manifest's text also has a linter's name where it only holds that linter's settings, so a lock file is better. */
async function declaredIn(base: Base, folder: string, lock: string): Promise<string> {
  // Matches `name = "pytest"`, which begins each package.
  const locked = (await base.read(folder, lock)).match(/^name = .*/gm);
  return locked?.join("\n") ?? base.read(folder, "pyproject.toml");
}

async function withUv(base: Base, folder: string, project: Record<string, unknown>): Promise<Tooling> {
  const { uv = {} } = tableAt(project, "tool");
  const usual = tableAt(uv)["default-groups"] ?? ["dev"];
  const groups = wantedIn(tableAt(project, "dependency-groups")).filter(
    (name) => Array.isArray(usual) && !usual.includes(name),
  );
  const options = [
    ...("workspace" in tableAt(uv) ? ["--all-packages"] : []),
    ...groups.map((name) => `--group ${name}`),
    ...wantedIn(tableAt(project, "project", "optional-dependencies")).map((name) => `--extra ${name}`),
  ];
  // Without `--inexact`, uv removes whatever else the user has installed there.
  const command = ["uv sync --frozen --inexact", ...options].join(" ");
  return {
    command,
    // uv otherwise deletes an environment whose Python is not the one that the project asks for.
    update: `${command} --python .venv/bin/python`,
    inputs: ["uv.lock"],
    runner: "uv run --no-sync ",
    declared: await declaredIn(base, folder, "uv.lock"),
  };
}

async function withPoetry(base: Base, folder: string): Promise<Tooling> {
  return {
    // An environment elsewhere would lead from a copy to the original's code.
    command: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras",
    inputs: [base.has(folder, "poetry.lock") ? "poetry.lock" : "pyproject.toml"],
    runner: "poetry run ",
    declared: await declaredIn(base, folder, "poetry.lock"),
  };
}

async function withPip(base: Base, folder: string, project: Record<string, unknown>): Promise<Tooling> {
  const lists = base.under(folder).filter((path) => REQUIREMENTS.test(path));
  const optional = tableAt(project, "project", "optional-dependencies");
  const older = `${await base.read(folder, "setup.py")}\n${await base.read(folder, "setup.cfg")}`;
  // Matches `"test": [` in setup.py and `test =` in setup.cfg.
  const ofOlder = [...(older.split("extras_require")[1] ?? "").matchAll(/["'\n](tests?|testing|dev)["']?\s*[:=]/g)];
  const extras = [...new Set([...wantedIn(optional), ...ofOlder.map(([, name = ""]) => name)])];
  const groups = tableAt(project, "dependency-groups");
  // Only pip 25.1 and later can install a group by its name.
  const ofGroups = wantedIn(groups).flatMap((name) =>
    [groups[name]].flat().filter((each) => typeof each === "string" && /^\w[^\n]*$/.test(each)),
  );
  const isPackage = "project" in project || "build-system" in project || base.has(folder, "setup.py");
  const wanted = [
    ...(isPackage ? [`-e ${extras.length > 0 ? quoted(`.[${extras.join(",")}]`) : "."}`] : []),
    ...lists.map((path) => `-r ${path}`),
    ...[...new Set(ofGroups)].map((each) => quoted(String(each))),
  ];
  const listed = await Promise.all(lists.map((path) => base.read(folder, path)));
  return {
    command: ["[ -d .venv ] || python3 -m venv .venv && .venv/bin/python -m pip install", ...wanted].join(" "),
    inputs: [...SETTINGS.filter((name) => base.has(folder, name)), ...lists],
    runner: ".venv/bin/",
    declared: [...listed, ...ofGroups, ...extras.flatMap((name) => optional[name] ?? [])].join("\n"),
  };
}
