import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { colleague, repoScene } from "../support/forge/scene.ts";
import { shell } from "../support/loop.ts";
import { SLOW } from "../support/slow.ts";
import { temporaryFolder } from "../workspace/setup.ts";

const SEED = Number(process.env.TEST_SEED ?? 24);
const GOALS = Number(process.env.TEST_GOALS ?? 12);

/** Whether git applies new attributes to a file that has not changed depends on the file's time, so that is fixed. */
const REREAD = "git ls-files -z | xargs -0 touch -c -h -d @$RANDOM";

const path = fc.constantFrom(
  "a.txt",
  "b.sh",
  "x.log",
  "d",
  "d/a.txt",
  "d/e/f.bin",
  "out/z",
  "'é ü.txt'",
  "'*'",
  "$'caf\\xe9'",
);
const at = (command: (path: string) => string) => path.map(command);
const contents = fc.constantFrom("one\\n", "two\\r\\nthree\\r\\n", "\\0\\1", "", "$Id: x $\\n");
const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc
      .tuple(path, contents)
      .map(([name, text]) => `mkdir -p "$(dirname ${name})"; printf '${text}' >> ${name}`),
  },
  at((name) => `rm -rf ${name}`),
  at((name) => `rm -rf ${name}; mkdir -p ${name}; echo in > ${name}/inner`),
  at((name) => `[ -L ${name} ] || chmod +x ${name}`),
  fc
    .tuple(path, fc.constantFrom("missing", "test", "../nowhere"))
    .map(([name, to]) => `rm -rf ${name}; ln -s ${to} ${name}`),
  fc.tuple(path, path).map(([from, to]) => `mv ${from} ${to}`),
  fc.constantFrom("'*.log'", "'!x.log'", "out/", "'!out/'", "'*.txt'", "d").map((rule) => `echo ${rule} >> .gitignore`),
  fc.constantFrom(": > .gitignore", "echo '*' > d/.gitignore", "echo b.sh >> .git/info/exclude"),
  fc
    .constantFrom("'* text=auto'", "'*.txt text eol=crlf'", "'*.txt -text'", "'*.sh ident'", "'*.bin binary'")
    .map((rule) => `echo ${rule} >> .gitattributes; ${REREAD}`),
  fc.constantFrom("HEAD~", "origin/main").map((commit) => `[ -e lib/.git ] && git -C lib checkout -q ${commit}`),
  fc.constantFrom("git submodule update --init", "echo dirty >> lib/version.txt", "git submodule deinit -f lib"),
  {
    weight: 4,
    arbitrary: fc
      .tuple(
        fc.constantFrom(
          "add",
          "add -f",
          "add -N",
          "rm -r --cached",
          "update-index --chmod=+x",
          "update-index --assume-unchanged",
          "update-index --skip-worktree",
          "checkout HEAD",
        ),
        path,
      )
      .map(([verb, name]) => `git ${verb} -- ${name}`),
  },
  fc.constantFrom(
    "git add -A",
    "git add --renormalize .",
    "git commit -qam Step",
    "git reset -q",
    "git stash -q",
    "git stash pop -q",
  ),
);

test("whatever the agent does, the pushed tree is plain git's, and the gates have passed on it", SLOW, async () => {
  const { user, model, bot, github, bob } = await repoScene();
  const lib = join(github.root, "ada/lib");
  execFileSync("git", ["init", "-q", "--bare", "-b", "main", lib]);
  const librarian = colleague(lib);
  for (const version of "1234") librarian.push({ "version.txt": `${version}\n` });
  bob.sh(`git update-index --add --cacheinfo 160000,${librarian.sh("git rev-parse HEAD~")},lib; mkdir lib`);
  bob.push({ ".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n', "a.txt": "a\n", "d/a.txt": "d\n" });
  const work = temporaryFolder();
  const env = { PATH: process.env.PATH, HOME: work, EMAIL: "a@b", GIT_AUTHOR_NAME: "A", GIT_COMMITTER_NAME: "A" };
  const bash = (cwd: string, lines: string) =>
    execFileSync("bash", ["-c", lines], { cwd, env, stdio: "pipe" }).toString().trim();

  for (const [index, steps] of fc
    .sample(fc.array(step, { minLength: 6, maxLength: 16 }), { seed: SEED, numRuns: GOALS })
    .entries()) {
    const commands = `${steps.join("\n")}\n${REREAD}\necho ${index} >> test/check.sh`;
    const [plain, seen] = [join(work, `plain-${index}`), join(work, `seen-${index}`)];
    bash(work, `git -c protocol.file.allow=always clone -q --recursive ${github.bare} ${plain}; mkdir ${seen}`);
    const wanted = bash(plain, `{ ${commands}\n} >&2; git add -A; git write-tree`);

    // The gate keeps a copy of the files that it ran on.
    model.script("agent", shell(commands));
    await user.asks(`/goal Change ${index}\ngate: cp -a . "$(mktemp -u ${seen}/XXXXXX)"`, "✓ Goal achieved");
    expect(await user.asks("/ship"), commands).toMatch(/^Opened a pull request/);
    const pushed = github.git("rev-parse", `${github.pulls[index].branch}^{tree}`);
    expect(github.git("ls-tree", "-r", pushed), commands).toBe(bash(plain, `git ls-tree -r ${wanted}`));
    const asNewIndex = `export GIT_ALTERNATE_OBJECT_DIRECTORIES=${github.bare}/objects; rm .git/index
      git read-tree ${pushed}; git add -A; git write-tree; git diff-files --name-only --ignore-submodules=none`;
    expect(
      readdirSync(seen).map((copy) => bash(join(seen, copy), asNewIndex)),
      commands,
    ).toContain(pushed);

    // The next goal starts from this one's tree, in a checkout that is as new as the plain one.
    github.merge(index + 1, "squash");
    rmSync(join(bot.workspace, "shop"), { recursive: true });
    await user.asks("/repo", "Cloned");
  }
});
