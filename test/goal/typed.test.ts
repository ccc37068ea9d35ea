import { expect, test } from "vitest";
import { toStyled } from "../../src/adapters/markdown/styled.ts";
import { activityOf } from "../../src/agent/call-log.ts";
import { parseCommand } from "../../src/commands/handler.ts";
import { commands } from "../../src/features/list.ts";
import { parseContract } from "../../src/goal/contract/index.ts";
import { warnOfStrayTerms } from "../../src/goal/contract/stray-terms.ts";
import { processVariables } from "../../src/settings/process-variables.ts";
import { withPlainCommand } from "../../src/util/input-method.ts";
import { isExempt } from "../../src/util/proxy.ts";

test.each([
  ["/stop。", "/stop"],
  ["／ｓｔｏｐ！", "/stop"],
  ["、stop", "/stop"],
  ["/stop，", "/stop"],
  ["/stop…", "/stop"],
  ["/goal： 500k 修复", "/goal:500k 修复"],
  ["/goal：404 页面修复", "/goal 404 页面修复"],
  ["/goal　ｐａｕｓｅ。", "/goal pause"],
  ["/undo ２", "/undo 2"],
  ["/goal：500k 修复登录", "/goal:500k 修复登录"],
  ["/goal：５００ｋ修复登录", "/goal:500k 修复登录"],
  ["/goal：50万，修复登录", "/goal:50万 修复登录"],
  ["/goal：修复（登录）。", "/goal 修复（登录）。"],
  ["/goal：fix it", "/goal fix it"],
  ["/goal修复登录", "/goal 修复登录"],
  ["/goal:3个测试失败", "/goal 3个测试失败"],
])("%s is read as %s", (typed, plain) => {
  expect(parseCommand(withPlainCommand(typed, commands))).toEqual(parseCommand(plain) ?? "no command");
});

test.each([
  "/etc中的文件",
  "、好",
  "/goal Écris la doc.",
  "/filé",
  "/new/文件 is gone",
  "/new是什么意思？",
  "/goal是什么",
  "/ship了吗",
  "/repo目录下",
  "/goal:500x 修复",
])("%s stays as typed", (text) => expect(withPlainCommand(text, commands)).toBe(text));

test.each([
  ["ｇａｔｅ：ｎｐｍ　ｔｅｓｔ　＆＆　ls －l。", "gate: npm test && ls -l"],
  ["budget：５０万。\ntime：30分钟", "budget: 500k\ntime: 30m"],
  ["protect：a.js、b.js", "protect: a.js, b.js"],
  ["tokens: 50k", "budget: 50k"],
  ["Token budget: 50k\nmax_iterations: 3\ntime limit: 1h\nmax cost: $2", "budget: 50k\nturns: 3\ntime: 1h\ncost: 2"],
  ["--max-iterations 3", "turns: 3"],
  ["gate:  true\ntime:  30m", "gate: true\ntime: 30m"],
])("the terms %j are %j", (typed, plain) =>
  expect(parseContract(`Fix it\n${typed}`)).toEqual(parseContract(`Fix it\n${plain}`)),
);

test("a gate keeps the full-width characters that are meant", () => {
  const command = 'grep "，ok" 报告（新）.txt && grep -e ； -e 。';
  expect(parseContract(`Go\ngate: ${command}`).gates[0].command).toBe(command);
});

test.each([
  ["Snapshots:   0 total\nTime:        0.874 s\nRan all test suites.", 0],
  ["Time:        45.1 s, estimated 50 s", 0],
  ["Snapshots:   0 total\nTime:        12 s", 1],
  ["Time: 00:00.123, Memory: 6.00 MB", 0],
  ["Time: 1234ms", 0],
  ["time:   [1.2 ms 1.3 ms]", 0],
  ["Expected: {\n    cost: 12\n  }", 1],
  ["tokens: keep the lexer's", 0],
  ["## Tokens", 0],
  ["tokens: 1523", 1],
  ["Time limit: 2 seconds\nMemory limit: 256 MB", 1],
  ["solver:\n  max_iterations: 50\n  time_limit: 30m", 2],
  ["It crashes: python train.py --max-iterations 3", 1],
  ["Tests: 1 failed\nTime: 2 s", 1],
  ["Time: 2024-05-01 10:00:00 UTC", 0],
  ["修复，budget：50万，gate：npm test", 2],
  ["timeout: 2h", 1],
  ["Ship: Auto", 1],
  ["ship: by Friday", 0],
  ["iterations: 5", 1],
  ["--max-tokens 50k --max-budget-usd=2.50", 2],
  ["and stop at max steps: 10", 1],
])("%j stays prose, with %i warnings", (text, warnings) => {
  const contract = parseContract(`Make these pass\n${text}`);
  expect([contract.objective, contract.limits]).toEqual([`Make these pass\n${text}`, {}]);
  expect(warnOfStrayTerms(contract)).toHaveLength(warnings);
});

test("a limit after pasted output is in force", () => {
  expect(parseContract("Fix\nTests:  1 failed\nTime:   0.874 s\ntime: 10m").limits).toEqual({ timeMs: 600_000 });
});

test.each([
  ["**注意：**测试失败", "注意："],
  ["这是**“重点”**内容", "“重点”"],
  ["**실패(1건)**입니다", "실패(1건)"],
  ["改**`a.js`**文件", "a.js"],
])("%s is bold", (markdown, bold) => {
  const { text, spans } = toStyled(markdown, { canLink: () => true, columns: 40 });
  expect(spans.filter(({ style }) => style === "bold").map(({ start, end }) => text.slice(start, end))).toEqual([bold]);
  expect(text).not.toContain("*");
});

test.each([
  ["search", '{"pattern":"total","path":"src"}', "search: total"],
  ["process", '{"action":"wait","pid":12}', "process: wait, 12"],
  ["mcp_query", '{"filter":{"a":1}}', "mcp_query"],
  ["shell", '{"command":', "shell"],
])("the card shows a call of %s in words", (name, input, shown) =>
  expect(activityOf({ id: "1", name, arguments: input }, { name, kind: "other" }).text).toBe(shown),
);

test("the settings file's PATH comes first, the environment's proxy wins, and a wrong one is refused", () => {
  const inFile = { PATH: "~/bin:$PATH:/opt/go", HTTPS_PROXY: "http://file:1", HTTP_PROXY: "ftp://secret@x" };
  const { variables, problems } = processVariables(
    inFile,
    { PATH: "/bin", https_proxy: "proxy:3128" },
    { cwd: "/", home: "/me" },
  );
  expect(variables).toEqual({
    PATH: "/me/bin:/bin:/opt/go",
    HTTPS_PROXY: "http://proxy:3128",
    https_proxy: "http://proxy:3128",
  });
  expect(problems).toEqual([expect.stringMatching(/^HTTP_PROXY must be (?!.*secret)/)]);
});

test("globs among Chinese words keep their stars", () => {
  expect(toStyled("匹配src/**和test/**目录", { canLink: () => true, columns: 40 }).text).toBe(
    "匹配src/**和test/**目录",
  );
});

test.each([
  ["127.0.0.1", "localhost", true],
  ["10.1.2.3", "10.0.0.0/8", true],
  ["11.1.2.3", "10.0.0.0/8", false],
  ["::1", "::1", true],
  ["llm.corp.example", "corp.example", true],
  ["notcorp.example", "corp.example", false],
  ["api.example", "", false],
])("%s under NO_PROXY=%s is exempt: %s", (host, entry, expected) => expect(isExempt(host, entry)).toBe(expected));
