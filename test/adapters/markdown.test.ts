import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { renderDiscord } from "../../src/adapters/discord/render.ts";
import { renderTelegram } from "../../src/adapters/telegram/render.ts";
import { code, fenced, literal } from "../../src/util/markdown.ts";
import { readable } from "../support/discord/rules.ts";
import { checkText } from "../support/telegram/rules.ts";

const texts = (markdown) => renderTelegram(markdown).map(({ text }) => text);
const styles = (markdown) =>
  renderTelegram(markdown).flatMap(({ text, entities }) =>
    entities.map(({ type, offset, length }) => `${type}:${text.slice(offset, offset + length)}`),
  );

describe("rendering", () => {
  test.each([
    ["one\ntwo\n\nthree", "one\ntwo\n\nthree", []],
    [
      "# Title\n**b** *i* _j_ ~~s~~",
      "Title\nb i j s",
      ["bold:Title", "bold:b", "italic:i", "italic:j", "strikethrough:s"],
    ],
    ["😀 **run `npm i` now**", "😀 run npm i now", ["bold:run ", "code:npm i", "bold: now"]],
    ["Steps:\n1. a\n   - b\n     c\n7. d", "Steps:\n1. a\n   • b\n      c\n7. d", []],
    ["- [x] done\n\n- [ ] next", "☑ done\n\n☐ next", []],
    ["- run:\n  ```sh\n  ls\n  ```\n- done", "• run:\nls\n• done", ["pre:ls"]],
    ["```ts title=a.ts\nx\n```", "ts title=a.ts\nx", ["pre:x"]],
    ["```\nnever closed", "never closed", ["pre:never closed"]],
    ["> a\n> > b", "a\nb", ["blockquote:a\nb"]],
    ["[`docs`](https://example.com)", "docs", ["text_link:docs"]],
    ["[a](src/a.ts) [b](tg://user?id=1)", "a (src/a.ts) b (tg://user?id=1)", []],
    ["[app](http://localhost:3000) <me@example.com>", "app (http://localhost:3000) me@example.com", []],
    ["|名前|n|\n|-|-:|\n|a|100|", "名前    n\n────  ───\na     100", ["pre:名前    n\n────  ───\na     100"]],
    ["|a|\n|-|\n|`x | y`|", "|a|\n|-|\n|`x | y`|", ["pre:|a|\n|-|\n|`x | y`|"]],
    [
      `|File|Why|\n|-|-|\n|a|${"x".repeat(40)}|\n|b|\`y\`|`,
      `File: a\nWhy: ${"x".repeat(40)}\n\nFile: b\nWhy: y`,
      ["bold:File:", "bold:Why:", "bold:File:", "bold:Why:", "code:y"],
    ],
  ])("%j on Telegram", (markdown, text, expected) => {
    expect(texts(markdown)).toEqual([text]);
    expect(styles(markdown)).toEqual(expected);
  });

  test.each([
    "Map<K,V> and <script>alert(1)</script> &amp; <!-- note -->",
    "pkg/__init__.py, snake_case_name and __main__",
    "src/**/*.ts and test/**/*.ts, **/a/* or *.md and *.js take 2*3*4",
    "~/a and ~/b take 2 * 3 * 4",
    "[1]: https://example.com/_a_/b",
    "Error: <x>\n    at main\n\n    at start",
    "C:\\Users\\me",
  ])("%j shows as typed", (markdown) => {
    expect(renderTelegram(markdown)).toEqual([{ text: markdown, entities: [] }]);
    expect(renderDiscord(markdown).map(readable)).toEqual([markdown]);
  });

  test.each([
    ["#### Title\n_a_ ~~b~~ `c`", "**Title**\n*a* ~~b~~ `c`"],
    ["snake_case, 2 * 3, Map<K,V>, a | b, #1", "snake_case, 2 * 3, Map<K,V>, a | b, #1"],
    ["__init__ a||b||c <@1> <t:1>", "\\_\\_init\\_\\_ a\\|\\|b\\|\\|c \\<@1> \\<t:1>"],
    ["see https://example.com/__a__/b_", "see https://example.com/__a__/b_"],
    ["-# small\n\n5. five", "\\-# small\n\n5\\. five"],
    ["**Yes**/**No**", "**Yes**/**No**"],
    ["> a\n> b", "> a\n> b"],
    ["[a](https://example.com/x_(y))", "[a](<https://example.com/x_%28y%29>)"],
    ["[https://a.com](https://b.com)", "https://a.com (https://b.com)"],
    ["````md\n```js\n````", "```md\n``\u200b`js\n```"],
    ["**a**_b_", "**a**\u200b*b*"],
  ])("%j on Discord", (markdown, content) => {
    expect(renderDiscord(markdown)).toEqual([content]);
  });

  test.each(["", " \n\t\n"])("%j makes no message", (blank) => {
    expect([renderTelegram(blank), renderDiscord(blank)]).toEqual([[], []]);
  });

  test.each(["*a ", "[", "[a](", "> ", "- ", "_a ", "~~a "])("thousands of %j fall back to plain text", (unit) => {
    const markdown = `${unit.repeat(5000)}end`;
    expect(texts(markdown).join("").replaceAll(" ", "")).toBe(markdown.replaceAll(" ", ""));
    expect(renderDiscord(markdown).at(-1)).toMatch(/end$/);
  });
});

describe("splitting", () => {
  const [a, b, c] = ["a".repeat(2500), "b".repeat(1000), "c".repeat(1000)];

  test.each([
    ["a paragraph", `${a}\n\n${b}\n${c}`, [a, `${b}\n${c}`]],
    ["a line", `${a}\n${b} ${c}`, [a, `${b} ${c}`]],
    ["a word", `${a} ${b} ${c}`, [`${a} ${b}`, c]],
  ])("prefers the end of %s", (_name, markdown, expected) => {
    expect(texts(markdown)).toEqual(expected);
  });

  test("keeps a grapheme whole", () => {
    const chunks = [...texts("👨‍👩‍👧‍👦".repeat(500)), ...renderDiscord("👨‍👩‍👧‍👦".repeat(500))];
    expect(chunks.map((chunk) => chunk.replaceAll("👨‍👩‍👧‍👦", ""))).toEqual(["", "", "", "", ""]);
  });

  test("reopens a fence and keeps the indent", () => {
    const chunks = renderDiscord(fenced("  return 1\n".repeat(400), "py"));
    expect(chunks).toHaveLength(3);
    for (const chunk of chunks) expect(chunk).toMatch(/^```py\n( {2}return 1\n)+```$/);
  });

  test.each([
    ["count", "**a** ", 250],
    ["size", `[a](https://example.com/${"x".repeat(500)}) `, 40],
  ])("stays within Telegram's entity %s", (_name, unit, times) => {
    const chunks = renderTelegram(unit.repeat(times));
    for (const { text, entities } of chunks) checkText(text, entities);
    expect(chunks.flatMap(({ entities }) => entities)).toHaveLength(times);
  });
});

describe("quoting", () => {
  const pieces = [
    ..."*_~`\\[]()<>#-+=|:!.&@ \t\n\nax1é😀",
    "__",
    "~~",
    "1. ",
    "- ",
    "[x] ",
    "```",
    "https://a.io/",
    "a@b.io",
  ];
  const typed = fc
    .array(fc.constantFrom(...pieces), { maxLength: 14, size: "max" })
    .map((parts) => parts.join("").trim())
    .filter((text) => text !== "");
  const runs = { seed: 7, numRuns: 3000 };

  test.each([
    "Fix it (today), please!",
    "snake_case_name",
    "Map<K,V>",
    "https://a.io/_x_/y?a=b",
    "a[0] * 2 > ~3 #4",
    "C:\\dir",
  ])("literal leaves %j alone", (text) => expect(literal(text)).toBe(text));

  test("literal text reads back as typed", () => {
    fc.assert(
      fc.property(typed, (text) => {
        expect(renderTelegram(literal(text))).toEqual([{ text, entities: [] }]);
        // Discord takes everything up to the next space as part of a URL, and the fake only approximates that.
        if (!text.includes("://")) expect(renderDiscord(literal(text)).map(readable)).toEqual([text]);
      }),
      runs,
    );
  });

  test("nothing breaks out of a code span or block", () => {
    fc.assert(
      fc.property(typed, (text) => {
        expect(styles(`run ${code(text)}`)).toEqual([`code:${text.replaceAll("\n", " ")}`]);
        expect(styles(fenced(text, "sh"))).toEqual([`pre:${text}`]);
      }),
      runs,
    );
  });
});
