import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { describeLosses } from "../../src/work/checkpoints/wording.ts";
import { Launcher } from "../../src/workspace/process/launcher.ts";
import { SLOW } from "../support/slow.ts";
import { COMMIT, HISTORY, project, WRECKS } from "./project.ts";

type Project = Awaited<ReturnType<typeof project>>;

const warnings = async ({ checkpoints }: Project) => describeLosses(await checkpoints.losses()).warnings.join("\n");
const STATE = `git for-each-ref; git stash list; git symbolic-ref -q HEAD; git rev-parse HEAD; git status --short;
  git config --local --list | sort; git fsck --no-dangling 2>&1`;

test("ignored files come back with their modes, and what a build makes is named instead", async () => {
  const kept = [".env", "data/out/a.csv", "src/deep/local.db", "notes.mine", "by-global", "app.log"];
  const made = ["node_modules/x/index.js", "dist/a.js", "py/pyvenv.cfg", "src/__pycache__/a.pyc"];
  const files = { ...Object.fromEntries([...kept, ...made].map((name) => [name, "secret"])), "src/a": "" };
  const before = `git init -q; printf '.env\\ndata\\ndist\\npy\\n*.log\\nlink' > .gitignore; echo '*.db' > src/.gitignore
    echo '*.mine' > .git/info/exclude; mkdir -p ~/.config/git; echo by-global > ~/.config/git/ignore
    chmod 600 .env; chmod 700 data; ln -s .env link; git add .gitignore src/a src/.gitignore`;
  const context = await project(files, { before });
  const { agent, undo, read, mode, changed, sh } = context;
  await agent("git clean -qxfd");
  expect(await changed()).toEqual([]);
  expect(await warnings(context)).toBe(`Ignored files were deleted: ${[...kept, "link"].sort().join(", ")}.`);
  const undone = await undo();
  expect(Object(undone).made.sort()).toEqual(["dist", "node_modules", "py"]);
  expect([...kept.map(read), mode(".env"), mode("data"), sh("readlink link")]).toEqual([
    ...kept.map(() => "secret"),
    "600",
    "700",
    ".env\n",
  ]);
  expect(await warnings(context)).toBe("");
  expect(sh(`git --git-dir ${context.repository()} cat-file --batch-all-objects --batch`)).not.toContain("secret");
  await undo();
  expect(read(".env")).toBeUndefined();
});

test("the user's own changes to ignored files stay, and the agent's own files are no loss", async () => {
  const context = await project({ ".gitignore": "*.env\n*.log", "a.env": "0", "b.env": "0", "x.log": "0" });
  const { agent, undo, read, sh } = context;
  sh("echo mine > new.env");
  await agent("echo 1 | tee a.env new.env own.env");
  sh("echo mine > a.env; rm b.env");
  await agent("echo 2 > own.env");
  await agent("echo more >> x.log; mkdir node_modules");
  expect(await warnings(context)).toBe("Ignored files were changed: a.env, new.env.");
  expect(await undo()).toMatchObject({ author: { turn: 2 }, made: ["node_modules"], ignored: ["own.env"] });
  expect(await undo({ turn: 1 })).toMatchObject({ outcome: "contested", files: ["a.env"] });
  await undo({ turn: 1, contested: "keep" });
  expect(["a.env", "b.env", "new.env", "own.env"].map(read)).toEqual(["mine", undefined, "mine", undefined]);
});

test("beyond the limits small files are kept first, and no file is removed that only seems new", SLOW, async () => {
  const before =
    "truncate -s 101M data/huge; truncate -s 90M data/a data/b; truncate -s 95M data/c; mkdir data/many; cd data/many; touch $(seq 5010)";
  const context = await project({ ".gitignore": "data", "data/small": "0" }, { before });
  await context.agent("cd data; rm huge a b c small many/1???");
  expect(await warnings(context)).toMatch(/too large or unreadable to keep: data\/c, data\/huge, data\/many\./);
  expect(Object(await context.undo()).unrecorded.sort()).toEqual(["data/c", "data/huge", "data/many"]);
  expect(context.sh("ls data; ls data/many/9??? data/many/9?? 2>/dev/null | wc -l")).toBe("a\nb\nmany\nsmall\n100\n");
});

test("a gate that rewrites a database gets no warning, and its versions stay within the limit", SLOW, async () => {
  const context = await project({ ".gitignore": "*.db", "dev.db": "mine" });
  const { checkpoints, sh } = context;
  for (let turn = 1; turn <= 9; turn++) {
    await checkpoints.attribute({ id: `gates-${turn}`, kind: "gate", turn }, false);
    sh(`echo ${turn} > dev.db; truncate -s 90M dev.db`);
    await checkpoints.attribute(undefined, false);
  }
  expect(describeLosses(await checkpoints.losses())).toEqual({
    warnings: [],
    notes: [expect.stringContaining("dev.db")],
  });
  expect(Number.parseInt(sh(`du -sm ${context.repository()}`), 10)).toBeLessThan(650);
  await context.undo({ turn: 1 });
  expect(context.read("dev.db")).toBe("mine");
});

test("a command that changes nothing starts only the two scans of a snapshot", async () => {
  const { agent } = await project({ a: "0\n", ".gitignore": ".env", ".env": "" }, { before: HISTORY });
  await agent(":");
  const run = vi.spyOn(Launcher.prototype, "run");
  await agent(":");
  const commands = run.mock.calls.map(([{ words }]) => words.slice(1, 4).join(" "));
  run.mockRestore();
  expect(new Set(commands)).toEqual(new Set(["ls-files -z --others", "diff-files -z --name-only"]));
});

const MORE_WRECKS = [
  "git reset -q --hard",
  "git branch -m main trunk",
  "git tag -f v1 main",
  "git rebase -q --signoff HEAD~",
  "echo junk > .git/HEAD",
];
for (const [index, wreck] of [...WRECKS, ...MORE_WRECKS].entries()) {
  test(`history is named and comes back after a restart: ${wreck}`, index === 1 ? {} : SLOW, async () => {
    const staging = wreck.includes("rebase") ? ":" : "echo staged > b; git add b; echo later >> b";
    const context = await project({ a: "0\n" }, { before: `${HISTORY}; ${staging}` });
    const before = context.sh(STATE).split("\n");
    await context.guarded(wreck);
    await context.restart();
    expect(await warnings(context)).toMatch(/^Git has lost/);
    expect(await context.undo()).toMatchObject({ outcome: "done", history: { notBack: [] } });
    // A branch that the agent has made stays.
    expect(
      context
        .sh(STATE)
        .split("\n")
        .filter((line) => !/heads\/(master|trunk)$/.test(line) || line.startsWith("refs/")),
    ).toEqual(before);
    expect(await warnings(context)).toBe("");
  });
}

test("commits, branches and stashes of the agent's own, and what the user deletes, are no loss", async () => {
  const context = await project({ a: "0\n" }, { before: HISTORY });
  const { agent, sh, undo } = context;
  await agent("git checkout -qb work; echo 1 > a; git commit -qam one; git branch spare; echo 2 > a; git stash -q");
  sh("git branch -qD draft");
  await agent("git stash drop -q; git commit -q --amend -m two; git branch -qD spare; git gc -q");
  expect(await warnings(context)).toBe("");
  expect(await undo({ turn: 1 })).toMatchObject({
    history: { back: [{ kind: "head", name: "main" }], staying: ["work"] },
  });
  expect(sh("git branch --format='%(refname:short) %(subject)'")).toBe("main second\nwork two\n");
});

test("an undo ends a merge that the agent left unfinished, and names a repository that it made", SLOW, async () => {
  const before = `${HISTORY}; for b in draft main; do git checkout -q $b; echo $b > a; git commit -qam $b; done`;
  const { agent, sh, undo } = await project({ a: "0\n" }, { before });
  const status = sh("git status");
  await agent("git merge -q draft; git init -q new");
  expect(await undo()).toMatchObject({ history: { added: ["new/.git"] } });
  expect(sh("rm -rf new; git status")).toBe(status);
});

test.for([
  "rm -rf .git; git init -q",
  "mv .git ../old; git init -q -b main; git add -A; git commit -qm again",
  "git config --remove-section user; git branch -qD draft",
])("the user's everyday settings come back after %s", SLOW, async (wreck) => {
  const before = `${HISTORY}; git remote remove origin; git config user.name Ada; git config pull.rebase true
    git config branch.main.description Mine; git config branch.draft.remote .`;
  const { guarded, sh, undo } = await project({ a: "0\n" }, { before });
  const settings = () => sh("git config --local --list | sort");
  const was = settings();
  await guarded(wreck);
  sh("git config pull.rebase false");
  await undo();
  expect(settings()).toBe(was.replace("pull.rebase=true", "pull.rebase=false"));
});

test("a database that has been written to since is not put back in part", SLOW, async () => {
  const files = { ".gitignore": "pg\n*.db*", "pg/PG_VERSION": "", "pg/base/1": "0", "dev.db": "0", "other.db": "0" };
  const { agent, sh, undo } = await project(files);
  await agent("echo 1 | tee pg/base/1 dev.db other.db");
  sh("echo 2 | tee pg/wal dev.db-wal");
  expect(Object(await undo()).files.sort()).toEqual(["dev.db", "pg/base/1"]);
});

test("a branch that the user has moved since stays, and its lost commits come back beside it", SLOW, async () => {
  const { agent, sh, undo } = await project({ a: "0\n" }, { before: HISTORY });
  sh("git commit -qm mine --allow-empty");
  await agent("git reset -q --hard HEAD~2");
  sh("git commit -qm later --allow-empty");
  expect(await undo()).toMatchObject({
    history: { back: [{ name: "main", as: expect.stringContaining("restored/main") }] },
  });
  expect(sh("git branch --list main 'restored/*' --format='%(subject)'")).toBe("later\nmine\n");
});

const ORIGIN = `git init -q -b main ../origin && (cd ../origin && echo 1 > f && git add f && git commit -qm 1 && git commit -qm 2 --allow-empty)`;
const SUBMODULE = `${ORIGIN}; ${COMMIT}; git -c protocol.file.allow=always submodule -q add ../origin lib/sub; git commit -qm sub`;
test.for([
  ["a submodule", `${SUBMODULE}; git -C lib/sub commit -qm mine --allow-empty`, "", "rm -rf .git lib", "lib/sub"],
  ["a nested repository", `${COMMIT}; mkdir in; cd in; touch a; ${COMMIT}`, "", "rm -rf in", "in"],
  [
    "an ignored repository",
    `echo in > .gitignore; ${COMMIT}; mkdir in; cd in; touch a; ${COMMIT}`,
    "",
    "git clean -qxffd",
    "in",
  ],
  [
    "a shallow clone",
    `${ORIGIN}; rm a; git clone -q --depth 1 file://$PWD/../origin .`,
    "",
    "rm -rf .git; git init -q",
    ".",
  ],
  [
    "a linked worktree",
    `${ORIGIN}; rm a; git -C ../origin worktree add -q $PWD; git branch b`,
    "",
    "git branch -qD b; git reset -q --hard HEAD~; rm .git",
    ".",
  ],
  ["the repository above", `mkdir -p in; touch in/a; ${HISTORY}`, "in", "git branch -qD draft", "."],
  [
    "a detached HEAD",
    `${COMMIT}; git checkout -q --detach; git commit -qm mine --allow-empty`,
    "",
    "git checkout -q -",
    ".",
  ],
])("%s comes back", SLOW, async ([, before, within, wreck, place]) => {
  const context = await project({ a: "0\n" }, { before, within });
  const state = () => context.sh(`cd ${place}; ${STATE}; git log --oneline`);
  const was = state();
  await context.guarded(wreck);
  expect(await warnings(context)).toContain("Git has lost");
  await context.undo();
  expect(state()).toBe(was);
});

test("what was lost is set aside when the next goal starts", async () => {
  const { agent, sh, checkpoints, repository } = await project(
    { a: "0\n", ".gitignore": ".env", ".env": "mine" },
    { before: HISTORY },
  );
  await agent("rm -rf .git .env");
  await checkpoints.start();
  const [folder] = checkpoints.takeSetAside();
  expect(sh("cat .env; git --git-dir history.git log --format=%s draft", folder)).toBe("minedraft\nsecond\nstart\n");
  await checkpoints.start();
  expect(checkpoints.takeSetAside()).toEqual([]);
  await agent(COMMIT);
  await checkpoints.dropKept();
  expect(sh("find history vault -type f", repository())).toBe("");
});

test("changes to hooks and config are taken back, and harmless ones and the user's stay", async () => {
  const before = `${HISTORY}; echo mine > .git/hooks/pre-push; chmod 755 .git/hooks/pre-push; mkdir -p .husky/_ own
    echo '*' | tee .husky/_/.gitignore own/.gitignore; git config core.hooksPath own`;
  const { guarded, sh, read, mode } = await project({ a: "0\n" }, { before });
  const everyday =
    "git config user.name Ada; git remote add up https://example.com/up.git; git config branch.main.remote up";
  expect((await guarded(everyday)).names).toEqual([]);
  sh("git config alias.mine status");
  const { names, saved = "" } =
    await guarded(`echo bad | tee .git/hooks/pre-commit .git/info/attributes .husky/_/h own/pre-commit
    rm .git/hooks/pre-push; git config user.email ada@example.com; git config core.hooksPath /tmp
    git config url.https://token@example.com/.insteadOf x; git remote set-url origin https://example.com/other.git`);
  expect(names.sort()).toEqual([
    ".git/config (core.hookspath, remote.origin.url, url.….insteadof)",
    ".git/hooks/pre-commit",
    ".git/hooks/pre-push",
    ".git/info/attributes",
    ".husky/_/h",
    "own/pre-commit",
  ]);
  expect([read(".git/hooks/pre-commit"), read("own/pre-commit"), mode(".git/hooks/pre-push")]).toEqual([
    undefined,
    undefined,
    "755",
  ]);
  expect(sh("for key in user.name user.email alias.mine core.hooksPath; do git config $key; done")).toBe(
    "Ada\nada@example.com\nstatus\nown\n",
  );
  expect(readFileSync(join(saved, ".git/hooks/pre-commit"), "utf8")).toBe("bad\n");
});

test.for([
  ["a new repository", "git init -q new; echo bad > new/.git/hooks/post-merge; git -C new config core.pager bad", 2],
  ["a submodule", "echo bad > .git/modules/lib/sub/hooks/post-merge; git -C lib/sub config core.editor bad", 2],
  ["a worktree's config", "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor bad", 1],
  [
    "a link for the hooks",
    "mkdir ../out; echo theirs > ../out/pre-push; rm -r .git/hooks; ln -s ../../out .git/hooks",
    2,
  ],
  ["a config that git cannot read", "echo '[bad' >> .git/config", 1],
  ["a common folder elsewhere", "cp -r .git ../bad; echo ../../bad > .git/commondir", 1],
  ["a repository that is moved away and back", ["mv .git ../away", "mv ../away .git"], 0],
  ["a submodule that is checked out anew", ["git submodule -q deinit -f lib/sub", "git submodule -q update --init"], 0],
] as const)("the guard covers %s", SLOW, async ([, commands, count]) => {
  const { guarded, sh, read } = await project({ a: "" }, { before: `${SUBMODULE}; echo mine > .git/hooks/pre-push` });
  const names = [];
  for (const command of [commands].flat()) names.push(...(await guarded(command)).names);
  expect(names).toHaveLength(count);
  expect([sh("grep -rlw bad . --exclude=*.sample; git status >/dev/null"), read(".git/hooks/pre-push")]).toEqual([
    "",
    "mine",
  ]);
  if (`${commands}`.includes("../out")) expect(read("../out/pre-push")).toBe("theirs");
});

test("a hook that was written before a kill is taken back, and no hook or filter is ever run", async () => {
  const before = `${HISTORY}; printf '#!/bin/sh\\ntouch %s/../ran\\n' $PWD > ../run; chmod +x ../run; echo '* filter=x' > .git/info/attributes
    echo 1 > b; git add b; for hook in reference-transaction post-index-change; do cp ../run .git/hooks/$hook; done
    for key in core.fsmonitor filter.x.clean filter.x.smudge; do git config $key $PWD/../run; done`;
  const context = await project({ a: "0\n" }, { before });
  await context.checkpoints.guardGit(true);
  await context.begin();
  context.sh("rm .git/refs/heads/draft .git/index; touch .git/hooks/pre-commit");
  await context.restart();
  expect((await context.checkpoints.guardGit(false)).names).toEqual([".git/hooks/pre-commit"]);
  expect(await context.undo()).toMatchObject({ history: { back: [{ name: "draft" }, { kind: "staged" }] } });
  expect(existsSync(join(context.root, "ran"))).toBe(false);
});
