import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { listedWithin, readProjectNotes, readSkill, surveySkills } from "../../src/agent/skills.ts";
import { put, temporaryFolder } from "./folders.ts";

beforeEach(() => {
  vi.stubEnv("HOME", temporaryFolder());
  return () => vi.unstubAllEnvs();
});

const newRoots = () => ({ folder: temporaryFolder(), dataDir: temporaryFolder() });

test("skills come from the project and the data folder, however saved, and the project's own win", async () => {
  const roots = newRoots();
  put(roots.folder, "skills/a/SKILL.md", '---\nname: deploy\ndescription: "Ship: it"\n---\nRun make.\n');
  put(
    roots.folder,
    ".agents/skills/lint/SKILL.md",
    "\ufeff---\r\ndescription: >-\r\n  Two\r\n  lines\r\nx: y\r\n---\r\n",
  );
  put(roots.folder, ".claude/skills/plain/SKILL.md", Buffer.from("\ufeff# Just text\nMore", "utf16le"));
  put(roots.dataDir, "skills/deploy/SKILL.md", "Hidden");
  put(roots.dataDir, "skills/shared/SKILL.md", "For all");
  const skills = (await surveySkills(roots)).skills;
  expect(skills.map(({ name, description }) => `${name}=${description}`)).toEqual([
    "deploy=Ship: it",
    "lint=Two lines",
    "plain=Just text",
    "shared=For all",
  ]);
  expect(await readSkill(skills[0])).toBe("Run make.");
});

test("a description with an unquoted colon is read as written, and so is the name after it", async () => {
  const roots = newRoots();
  put(roots.folder, "skills/a/SKILL.md", "---\nDescription: Use when: tests fail\nname: mend\n---\nBody\n");
  expect((await surveySkills(roots)).skills).toMatchObject([{ name: "mend", description: "Use when: tests fail" }]);
});

test("links out of the folder and pipes are not read, but links inside it are", async () => {
  const roots = newRoots();
  const outside = put(roots.dataDir, "private/SKILL.md", "private");
  mkdirSync(join(roots.folder, "skills/pipe"), { recursive: true });
  execFileSync("mkfifo", [join(roots.folder, "skills/pipe/SKILL.md")]);
  symlinkSync(join(roots.dataDir, "private"), join(roots.folder, "skills/out"));
  symlinkSync(outside, join(roots.folder, "AGENTS.md"));
  expect((await surveySkills(roots)).skills).toEqual([]);
  expect((await readProjectNotes(roots.folder))[0]?.text).toBeUndefined();

  const other = temporaryFolder();
  symlinkSync(put(other, "NOTES.md", "Use tabs.\r\n"), join(other, "AGENTS.md"));
  expect((await readProjectNotes(other))[0]?.text).toBe("Use tabs.");
});

test("notes come from a repository around the folder, but not from behind an empty .git, nor from a link to a key", async () => {
  const home = temporaryFolder();
  put(home, "AGENTS.md", "Use tabs.");
  mkdirSync(join(home, ".git"));
  mkdirSync(join(home, "app"));
  symlinkSync(put(home, ".ssh/id_rsa", "private"), join(home, "app/AGENTS.md"));
  expect(await readProjectNotes(join(home, "app"))).toEqual([]);
  execFileSync("git", ["init", "-q", home]);
  expect(await readProjectNotes(join(home, "app"))).toEqual([{ name: "../AGENTS.md", text: "Use tabs." }]);
});

test("a skill that became a link after it was listed is refused", async () => {
  const roots = newRoots();
  put(roots.folder, "skills/a/SKILL.md", "Fine");
  put(roots.dataDir, "private/SKILL.md", "private");
  const [skill] = (await surveySkills(roots)).skills;
  renameSync(join(roots.folder, "skills/a"), join(roots.folder, "moved"));
  symlinkSync(join(roots.dataDir, "private"), join(roots.folder, "skills/a"));
  await expect(readSkill(skill)).rejects.toThrow("cannot be read");
});

test("notes and the list are bounded, and a cut never garbles the text", async () => {
  const roots = newRoots();
  put(roots.folder, "AGENTS.md", "中".repeat(100_000));
  for (let index = 0; index < 60; index++) put(roots.folder, `skills/s${index}/SKILL.md`, "x");
  expect((await readProjectNotes(roots.folder))[0]?.text).toMatch(/^中{5333}\n\[Cut here/);
  const skills = (await surveySkills(roots)).skills;
  expect([skills.length, listedWithin(skills, 1000).length]).toEqual([60, 50]);
  expect(skills.at(-1).unlisted).toContain("50 at most");
});

test("a description keeps 1,024 characters, and only the longest are cut when room is short", async () => {
  const roots = newRoots();
  put(roots.folder, "skills/a/SKILL.md", `---\nlicense: ${"x".repeat(5000)}\ndescription: ${"中".repeat(1024)}\n---\n`);
  put(roots.folder, "skills/b/SKILL.md", "y".repeat(200));
  put(roots.folder, "skills/c/SKILL.md", "---\ndisable-model-invocation: true\n---\nBy hand");
  const skills = (await surveySkills(roots)).skills;
  const lengths = (room) => listedWithin(skills, room).map(({ description }) => description.length);
  expect([lengths(32_000), lengths(700), lengths(0)]).toEqual([
    [1024, 200],
    [500, 200],
    [100, 100],
  ]);
  expect(skills[2].unlisted).toContain("disable-model-invocation");
});

test("cloned collections and other agents' folders are searched, but not a skill's own examples", async () => {
  const roots = newRoots();
  const found = [
    "one/skills/pdf",
    "two/skills/.curated/docs",
    "three/plugins/web/skills/css",
    "four",
    "four/skills/sub",
  ];
  for (const folder of [...found, "one/skills/pdf/examples/no", "one/node_modules/no", "one/.git/no"])
    put(roots.dataDir, `skills/${folder}/SKILL.md`, "x");
  symlinkSync(join(roots.dataDir, "skills"), join(roots.dataDir, "skills/one/loop"));
  put(roots.folder, ".github/skills/copilot/skill.md", "x");
  put(process.env.HOME, ".agents/skills/mine/SKILL.md", "x");
  const { skills, leftOut } = await surveySkills(roots);
  expect(skills.map(({ name }) => name).sort()).toEqual(["copilot", "css", "docs", "four", "mine", "pdf", "sub"]);
  expect(leftOut).toEqual([]);
});

test("whatever is left out has a reason", async () => {
  const roots = newRoots();
  const files = ["a/SKILL.md", "z/a/SKILL.md", "empty/notes.txt", "loose.md", "README.md", "packed.zip"];
  for (const file of files) put(roots.dataDir, `skills/${file}`, "x");
  symlinkSync(roots.folder, join(roots.dataDir, "skills/out"));
  symlinkSync("nowhere", join(roots.dataDir, "skills/broken"));
  put(roots.folder, "skills/1/2/3/4/5/6/7/SKILL.md", "x");
  const { leftOut } = await surveySkills(roots);
  expect(leftOut.map(({ path, reason }) => `${path.split("/skills/")[1]}: ${reason}`).sort()).toEqual(
    [
      /^1.*6 levels/,
      /^broken.*broken link/,
      /^empty.*no SKILL/,
      /^loose.*move it/,
      /^out.*link out/,
      /^packed.*unzip/,
      /^z.*same name/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});
