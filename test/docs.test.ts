import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { commands } from "../src/features/list.ts";
import { tools } from "../src/work/tools/table.ts";

const read = (path: string) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");

/** The names that open no code span in the first column of the page's tables. */
function missingFrom(page: string, names: string[]) {
  const cells =
    read(page)
      .match(/^\| [^|]*/gm)
      ?.join("\n") ?? "";
  return names.filter((name) => !cells.includes(`\`${name}\``) && !cells.includes(`\`${name} `));
}

test("docs/reference/commands.md has a row for every command, /goal verb and subcommand of the program", () => {
  const verbs = commands.find(({ name }) => name === "goal")?.argument?.suggestions ?? [];
  const subcommands = [...read("src/main.ts").matchAll(/\.command\("(\w+)/g)].map(([, name]) => `goalpost ${name}`);
  const names = [...commands.map(({ name }) => `/${name}`), ...verbs.map((verb) => `/goal ${verb}`), ...subcommands];
  expect(names).toEqual(expect.arrayContaining(["/stop", "/goal gate add", "goalpost run"]));
  expect(missingFrom("docs/reference/commands.md", [...names, "/goal paus"])).toEqual(["/goal paus"]);
});

test("docs/how-to/goals.md has a row for every tool", () => {
  expect(
    missingFrom(
      "docs/how-to/goals.md",
      tools.map(({ name }) => name),
    ),
  ).toEqual([]);
});
