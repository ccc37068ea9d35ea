import { execFileSync } from "node:child_process";
import { marked } from "marked";
import { describe, expect, test } from "vitest";
import type { CommandContext } from "../src/commands/command.ts";
import { personalMasks } from "../src/forge/secrets/personal.ts";
import { readShipArgument } from "../src/forge/ship-argument.ts";
import { bodyWith } from "../src/forge/write-up/body.ts";
import { conventionsAt } from "../src/forge/write-up/conventions.ts";
import { agentsMessage, inertFor, ownMessage, tidyMessage } from "../src/forge/write-up/messages.ts";
import { plainSubject } from "../src/forge/write-up/plain.ts";
import { questionOf, readAnswer } from "../src/forge/write-up/question.ts";
import { temporaryFolder, write } from "./workspace/setup.ts";

const UNSIGNED = { signsOff: false, isTyped: false };

describe("the user's words", () => {
  const said = [
    "Fix the total. So our customer Maria Gonzalez (maria.g@bigcorp.io, 030 9018 2044) rang again on 2026-12-31 and she is really not happy about it at all, in Google Chrome, with 1000000 items.",
    "Then make npx vitest run --project quick test/a.test.ts test/b.test.ts --bail pass in 500 ms. Thanks",
    "Piotr Nowak has it too. 客户说购物车的总价总是算错而且他们非常生气请尽快修复",
  ];
  const open = ["npx vitest run --project quick test/a.test.ts test/b.test.ts --bail"];
  const mask = personalMasks({ said, open }).forHost;

  test.each([
    ["Write to MARIA.G@bigcorp.io or bob@other.org.", "Write to [withheld] or [withheld]."],
    ["Call +49 30 90182044 or (030) 9018-2044", "Call [withheld] or [withheld]"],
    ["Maria Gonzalez's basket, says Gonzalez", "[withheld]'s basket, says [withheld]"],
    ["Note: *She is really\nnot happy about it, at all!* Fixed.", "Note: [withheld] Fixed."],
    ["注意：购物车的总价总是算错而且他们非常生气。", "注意：[withheld]。"],
  ])("%j is withheld", (text, shown) => expect(mask(text)).toBe(shown));

  test.each([
    "Fix the total",
    "Thanks to Google Chrome, 1000000 items took until 2026-12-31. Then it passed.",
    "Bump react@18.2.0, add logo@2x.png, clone git@github.com:ada/shop, and test ada@example.com",
    ...open,
  ])("%j stays", (text) => expect(mask(text)).toBe(text));

  test("the writer is kept from every name that the diff does not have", () => {
    const screen = personalMasks({ said, open: ["+ if (isGoogleChrome)"] }).strict;
    expect(screen("Fix what Piotr Nowak saw in Google Chrome")).toBe("Fix what [withheld] saw in Google Chrome");
    expect(screen("grep 'maria GONZALEZ 1000000' in 2026")).toBe("grep '[withheld]' in 2026");
  });

  test.each(["/plan Move it", "/goal next Move it", "/goal:500k Move it"])("the verb in %j is no name", (message) => {
    expect(personalMasks({ said: [message], open: [] }).strict("Move the rest")).toBe("Move the rest");
  });

  test.each([
    ["Fix the login in the Customer Portal", "", "Fix the Portal login"],
    ["Add a button called Export Orders", "", "Add Export Orders"],
    ["Fix the customer Address form", "+function customerAddress() {", "Check the Address"],
    ["Support (support@shop.io) gets no mail", "+to: 'support@shop.io'", "Mail Support at support@shop.io"],
    ["It fails at 1700000000", "", "Read 1700000000 as seconds"],
    ["Fix it", "URL=postgres://app@db.shop.io/x make", "URL=postgres://app@db.shop.io/x make"],
  ])("after %j, with %j on the host anyway, %j stays", (message, known, text) => {
    expect(personalMasks({ said: [message], open: [known] }).forHost(text)).toBe(text);
  });
});

describe("a description", () => {
  const part = { images: [], proof: "## Checked by Goalpost\n\nThe proof.", issue: 12 };
  const bodyOf = (description: string, theirs = "") => bodyWith(theirs, { ...part, description });

  test.each([
    "Fine <!-- and the rest is hidden",
    "<details><summary>More</summary>",
    "Fine `a` <table hidden><tr><td>",
    "```js\nconst open = true;",
    "- item\n\n  ~~~~\n  open\n  ~~~",
    "```\n<!-- /goalpost -->\n```\n<!-- /goalpost -->",
    "## Checked by Goal\u200bpost\n\nChecked by Goalpost\n---\n**Checked by Goalpost**",
    "![pixel](https://example.com/a.png)",
  ])("%j cannot hide or imitate the proof", (description) => {
    const body = bodyOf(description);
    const html = marked.parse(body, { async: false });
    expect(html).toMatch(
      /<p>Closes #12<\/p>\n<hr>\n<h2>Checked by Goalpost<\/h2>\n<p>The proof.<\/p>\n<!-- \/goalpost -->$/,
    );
    expect(html.match(/Checked by|<!--|<(details|table|img)/g)).toEqual(["<!--", "Checked by", "<!--"]);
    expect(bodyOf("Next", `Mine\n${body}\nToo`)).toBe(`Mine\n${bodyOf("Next")}\nToo`);
  });

  test("notifies nobody and closes nothing, and its code stays as it is", () => {
    const text = "`x`@bob &commat;eve fixes #7, closes GH-8, resolves https://host/ada/shop/issues/9 and closes !3";
    expect(bodyOf(text)).not.toMatch(/@bob|&commat|#7|GH-8|resolves|closes !/);
    expect(bodyOf("```sh\nnpm i @shop/cart <in\n```")).toContain("```sh\nnpm i @shop/cart <in\n```");
    const spans = "`#![no_std]`, `vec![0; n]` and `<div>x</div>`";
    expect(bodyOf(spans).replaceAll("\u2060", "")).toContain(spans);
  });

  test("ticks only the kind of change, and keeps what people have ticked", () => {
    const boxes = "- [x] Bug fix (non-breaking)\n- [x] I have signed the CLA\n1. [X] Feature flags are documented";
    const body = bodyOf(boxes);
    expect(body).toContain("- [x] Bug fix (non-breaking)\n- [ ] I have signed the CLA\n1. [ ] Feature flags");
    expect(bodyOf(boxes, body.replace("[ ] I have", "[x] I have"))).toContain("[x] I have signed the CLA\n1. [ ]");
  });

  test("of a goal that continues a request goes after the first, and gives way where the text is full", () => {
    const first = bodyOf("First");
    const both = bodyWith(first, { ...part, description: "Second", name: "b2" });
    expect(bodyOf("Again", both)).toMatch(/^<!-- goalpost -->\nAgain.*<!-- goalpost b2 -->\nSecond/s);
    expect(bodyOf("Long ".repeat(2000), "x".repeat(60_000))).toMatch(
      /^x+\n\n<!-- goalpost -->\nCloses #12\n\n## Checked/,
    );
  });
});

describe("a commit's message", () => {
  const signing = {
    graph: { author: "Ada <a@shop.io>" },
    goal: {},
    writeUp: { style: { ...UNSIGNED, signsOff: true } },
  };

  test("has Goalpost's grade and sign-off, and not the model's", () => {
    const written = "fix: round once [skip ci]\nWhy.\n\nProven by Goalpost.\n\nRefs: #4\nSigned-off-by: Eve <e@x.io>";
    expect(ownMessage(signing, tidyMessage(written), undefined)).toBe(
      "fix: round once\n\nWhy.\n\nNot proven.\n\nRefs: #4\nSigned-off-by: Ada <a@shop.io>\n",
    );
    expect(ownMessage(signing, tidyMessage("group-by: keep @types/node"), "unproven")).toMatch(
      /^group-by: keep @types\/node\n\nUnproven.*\n\nSigned-off-by: Ada/,
    );
  });

  test.each([
    ["Eve <e@x.io>", "Bob <b@x.io>", ["Bob"]],
    ["Eve <e@x.io>", "Carol <c@x.io>", ["Bob"]],
    ["Carol <c@x.io>", "Carol <c@x.io>", ["Carol", "Bob"]],
  ])("with the sign-off of %s and the author %s, is signed off by %j", (signer, author, signers) => {
    const people = { author, committer: "Bob <b@x.io>" };
    const message = agentsMessage(signing, `fix: a\n\nSigned-off-by: ${signer}\n`, people, String);
    expect(message.match(/(?<=Signed-off-by: )\w+/g)).toEqual(signers);
  });

  test("closes only the goal's own issue", () => {
    const shown = inertFor({ issue: 4 }, "Fixes #4, see #5, closes: #6, fixed ada/till#4, @bob");
    expect(shown.replaceAll("\u2060", "|")).toBe("Fixes #4, see #5, closes: #|6, fixed ada/till#|4, @|bob");
  });

  test("names the files where nothing was written", () => {
    const files = (kind: "added" | "modified", ...paths: string[]) =>
      paths.map((path) => ({ path, kind, added: path.length, removed: 0 }));
    expect(plainSubject(files("modified", "a.js", "src/basket.js", "b.js", "test/basket.test.js"), UNSIGNED)).toBe(
      "Update basket.js and 2 more files",
    );
    expect(plainSubject(files("added", "tax.js"), { ...UNSIGNED, isTyped: true })).toBe("chore: add tax.js");
  });
});

test("an answer is read past the model's thoughts and a quoted tag, and a cut one has no description", () => {
  const answer = "<think><title>No</title></think><description>Sets <title>A</title></description><title>Yes</title>";
  expect(readAnswer(`${answer}<commit 2>Two</commit>`)).toMatchObject({
    title: "Yes",
    message: undefined,
    description: "Sets <title>A</title>",
    reworded: { 0: undefined, 1: "Two" },
  });
  expect(readAnswer("<title>Yes</title><description>It was").description).toBeUndefined();
  expect(
    readAnswer("<commit>Add a <description> tag</commit><description>Drops `</think>`</description>"),
  ).toMatchObject({
    message: "Add a <description> tag",
    description: "Drops `</think>`",
  });
});

test("the question fits a small window, and a lock file does not crowd out the source", () => {
  const diff = `diff --git a/lock b/lock\n${"+x\n".repeat(300_000)}diff --git a/a.js b/a.js\n+the fix\n`;
  const conventions = { templates: [], rules: [{ path: "A", text: "r".repeat(99_000) }], history: [], style: UNSIGNED };
  const material = { conventions, diff, unpushed: diff, words: [], commits: [], quotes: [], isUnfinished: false };
  const { prompt } = questionOf(material, 8000);
  expect([prompt.length < 16_000, prompt.includes("+the fix")]).toEqual([true, true]);
});

describe("a repository's conventions", () => {
  function conventionsOf(files: Record<string, string>, host: "github" | "gitea" = "github", messages = ["Start"]) {
    const cwd = temporaryFolder();
    write(cwd, files);
    const run = (words: string[], input?: string) =>
      execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@b", ...words], { cwd, input }).toString("latin1");
    run(["init", "-q"]);
    run(["add", "-A"]);
    for (const message of messages) run(["commit", "-q", "--allow-empty", "-m", message]);
    const git = async (words: string[], options?: { text?: string }) => run(words, options?.text);
    return conventionsAt({ git, list: async (words) => (await git(words)).split("\0").slice(0, -1) }, "HEAD", host);
  }
  const BOTH = { ".gitea/pull_request_template.yaml": "a", ".github/PULL_REQUEST_TEMPLATE.md": "b" };

  test.each([
    ["github", BOTH, ["b"]],
    ["gitea", BOTH, ["a"]],
    ["github", { "docs/Pull_Request_Template.txt": "é" }, ["é"]],
    [
      "github",
      { ".github/PULL_REQUEST_TEMPLATE/bug.md": "a", ".github/PULL_REQUEST_TEMPLATE/new.md": "b" },
      ["a", "b"],
    ],
  ] as const)("on %s, %j has the templates %j", async (host, files, texts) => {
    expect((await conventionsOf(files, host)).templates.map(({ text }) => text)).toEqual(texts);
  });

  test.each([
    [{ "CONTRIBUTING.md": "Use `git commit -s`." }, { signsOff: true }],
    [{ ".github/workflows/dco.yml": "on: push" }, { signsOff: true }],
    [{ "CONTRIBUTING.md": "We do not require a DCO." }, {}],
    [{ "package.json": '{"commitlint":{"extends":["@commitlint/config-conventional"]}}' }, { isTyped: true }],
  ])("%j asks for %j", async (files, style) => {
    expect((await conventionsOf(files)).style).toEqual({ ...UNSIGNED, ...style });
  });

  test("the history counts too, and only a guide's parts about commits are taken", async () => {
    const signed = "fix: a\n\nSigned-off-by: A <a@b>";
    const guide = "# Building\nRun make.\n# Commit messages\nName the package.";
    expect(await conventionsOf({ "AGENTS.md": guide }, "github", ["Start", signed, signed])).toMatchObject({
      style: { signsOff: true, isTyped: true },
      rules: [{ text: "# Commit messages\nName the package." }],
    });
  });
});

describe("/ship", () => {
  const suspects = [{ path: "my keys.txt", choice: "without" }];
  const record = { pastGoals: [{ id: "a" }, { id: "b" }], features: { forge: { suspects } } };
  const read = (argument: string) =>
    readShipArgument({ argument, entry: {}, chat: { record } } as unknown as CommandContext);

  test.each([
    ["without cache, the page loads", { goal: "", answer: "", title: "without cache, the page loads" }],
    ["Earlier totals were wrong", { goal: "", answer: "", title: "Earlier totals were wrong" }],
    ["“without cache”", { goal: "", answer: "", title: "without cache" }],
    ["earlier 2 Round once", { goal: "earlier 2 Round once", answer: "", title: "Round once" }],
    ["Earlier", { goal: "Earlier", answer: "" }],
    ["earlier without", { goal: "earlier without", answer: "without" }],
    ["anyway my keys.txt", { goal: "", answer: "anyway my keys.txt" }],
    ...["it", "it 🚀", "👍", "yes, go ahead"].map((text) => [text, { goal: "", answer: "" }] as const),
  ])("%s", (argument, meant) => expect(read(argument)).toEqual(meant));

  test.each([
    ["earlier Round once", 'or /ship earlier 1 "Round once"'],
    ["Earlier 2 totals were wrong", "a title, or an earlier goal"],
    ["without cache", "has not asked about cache"],
    ...["earlir", "да", "as draft", "to main", "--draft now"].map((text) => [text, "does not know"]),
    ["Two\nlines", "one line"],
  ])("%j is refused", (argument, reason) => expect(() => read(argument)).toThrow(reason));
});
