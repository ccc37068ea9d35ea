import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { loadSettings, SettingsError } from "../../src/settings/load.ts";
import { defaultDataDir, resolveSettings } from "../../src/settings/resolve.ts";
import { SETTING_NAMES } from "../../src/settings/table.ts";
import { parseSettings } from "../support/settings.ts";

const REQUIRED = { GOALPOST_MODEL: "main", OPENAI_API_KEY: "main-key" };
const projectFile = (name) => readFileSync(new URL(`../../${name}`, import.meta.url), "utf8");

let cwd = "";
beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), "goalpost-settings-"));
});
afterEach(() => rmSync(cwd, { recursive: true }));

const parse = (values) => parseSettings({ ...REQUIRED, HOME: cwd, ...values }, cwd);

function load(content, environment = {}, options = {}) {
  if (content !== undefined) writeFileSync(join(cwd, ".env"), content);
  return loadSettings({
    useCurrentFolder: true,
    environment: Object.freeze({ HOME: cwd, ...environment }),
    cwd,
    ...options,
  });
}

function problemsOf(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof SettingsError) return error.problems;
    throw error;
  }
  return [];
}

const namesIn = (problems) => problems.map((problem) => problem.split(" ")[0]);

describe("sources", () => {
  test("--config, then the current folder if allowed, then the data folder", () => {
    mkdirSync(join(cwd, ".goalpost"));
    writeFileSync(join(cwd, ".goalpost/.env"), "GOALPOST_MAX_TURNS=1");
    writeFileSync(join(cwd, "named"), "GOALPOST_MAX_TURNS=3");
    expect(load(undefined, REQUIRED).settings).toMatchObject({ maxTurns: 1, file: join(cwd, ".goalpost/.env") });
    expect(load("GOALPOST_MAX_TURNS=2", REQUIRED).settings.maxTurns).toBe(2);
    expect(load(undefined, REQUIRED, { useCurrentFolder: false }).settings.maxTurns).toBe(1);
    expect(load(undefined, REQUIRED, { config: "named" }).settings.maxTurns).toBe(3);
    expect(() => load(undefined, REQUIRED, { config: "absent" })).toThrow(/Cannot read .*absent/);
    expect(defaultDataDir({ HOME: cwd, GOALPOST_DATA_DIR: "~/data" })).toBe(join(cwd, "data"));
  });

  test("the environment wins unless it is empty", () => {
    const { settings } = load("GOALPOST_MODEL=file\nOPENAI_API_KEY=file", {
      GOALPOST_MODEL: "env",
      OPENAI_API_KEY: "",
    });
    expect(settings.model).toMatchObject({ name: "env", apiKey: "file" });
  });

  test("another project's .env gives way to the data folder's", () => {
    mkdirSync(join(cwd, ".goalpost"));
    writeFileSync(join(cwd, ".goalpost/.env"), "GOALPOST_MODEL=main\nOPENAI_API_KEY=own-key");
    expect(load("OPENAI_API_KEY=their-key").settings.model.apiKey).toBe("own-key");
    expect(load(undefined, { GOALPOST_MODEL: "main" }).settings.model.apiKey).toBe("their-key");
  });

  test("a key from the environment for the file's address is pointed out", () => {
    const file = "GOALPOST_MODEL=main\nOPENAI_API_KEY=own-key\nOPENAI_BASE_URL=https://other.example/v1";
    expect(load(file).warnings).toEqual([]);
    expect(namesIn(load(file, { OPENAI_API_KEY: "shell-key" }).warnings)).toEqual(["OPENAI_API_KEY"]);
  });

  test.each([`\${KEY}`, `"sk-\${KEY:-x}"`, "$KEY", "$(cat key)"])("the variable in %s is refused", (value) => {
    const problems = problemsOf(() => load(`GOALPOST_JUDGE_API_KEY=${value}\nOTHER=${value}`, REQUIRED));
    expect(problems).toEqual([expect.stringContaining("Line 1 uses a variable")]);
    expect(load("GOALPOST_MODEL='$KEY'\nOPENAI_API_KEY=pa$$WORD").settings.model.name).toBe("$KEY");
  });

  test("a folder named .env is passed over", () => {
    mkdirSync(join(cwd, ".env"));
    expect(load(undefined, REQUIRED).settings.file).toBeUndefined();
  });
});

describe("files as people save them", () => {
  const clean =
    "GOALPOST_MODEL=main\nOPENAI_BASE_URL=http://localhost:1/v1\nTELEGRAM_BOT_TOKEN=1:a#b=\nTELEGRAM_ALLOWED_USERS=1,2\n";
  test.each(
    Object.entries({
      "byte-order mark": `\ufeff${clean}`,
      CRLF: clean.replaceAll("\n", "\r\n"),
      "UTF-16": Buffer.from(`\ufeff${clean}`, "utf16le"),
      "big-endian UTF-16": Buffer.from(`\ufeff${clean}`, "utf16le").swap16(),
      "double quotes": clean.replace(/=(.*)/g, '="$1" # note'),
      "single quotes": clean.replace(/=(.*)/g, "='$1'"),
      "curled quotes": clean.replace(/=(.*)/g, "=“$1”"),
      export: clean.replace(/^(?=.)/gm, "export "),
      "spaces and comments": clean.replace(/(\w+)=(.*)/g, "\t$1 =\u00a0$2  # note\n\n# $1=other"),
      "lower case": clean.toLowerCase(),
      semicolons: clean.replace("1,2", "1; 2;"),
      "trailing slash": clean.replace("/v1", "/v1/"),
      "added to the example": projectFile(".env.example") + clean,
    }),
  )("%s", (_, content) => expect(load(content)).toEqual(load(clean)));

  test("ambiguous lines are named by number and never quoted", () => {
    const lines = ["hunter2", 'A="hunter2', "B=hunter2 C=2", "D=1", "D=hunter2", "E==hunter2"];
    const problems = problemsOf(() => load(lines.join("\n"), REQUIRED));
    expect(problems.map((problem) => /^Line (\d)/.exec(problem)[1])).toEqual(["1", "2", "3", "5", "6"]);
    expect(problems.join()).not.toContain("hunter2");
  });

  test("unknown names get a suggestion", () => {
    const environment = { ...REQUIRED, GOALPOST_SCRATCHPAD: "/x", GOALPOST_XYZ: "1", PORTS: "1" };
    expect(
      load("GOALPOST_MAX_TRUNS=5\nTELEGRAM_ALLOWED_USER=1\nGOALPOST_PORT=1\nHOST=x", environment).warnings,
    ).toEqual([
      expect.stringContaining("Did you mean GOALPOST_MAX_TURNS?"),
      expect.stringContaining("Did you mean TELEGRAM_ALLOWED_USERS?"),
      expect.stringContaining("Did you mean PORT?"),
      expect.stringContaining("GOALPOST_XYZ is not a setting"),
    ]);
    expect(() => load("GOALPOST_MODLE=main")).toThrow("Did you mean GOALPOST_MODEL?");
  });
});

describe("values", () => {
  test("every problem is named once, without its value", () => {
    writeFileSync(join(cwd, "hunter2"), "");
    const wrong = {
      TELEGRAM_BOT_TOKEN: "hunter2 hunter2",
      TELEGRAM_ALLOWED_USERS: "@hunter2",
      DISCORD_API_ROOT: "https://hunter2.example",
      OPENAI_BASE_URL: "hunter2:11434",
      GOALPOST_PRICES: "1,25,10",
      GOALPOST_JUDGE_PRICES: "3",
      GOALPOST_CONTEXT_WINDOW: "128.000",
      GOALPOST_MAX_TURNS: "0",
      GOALPOST_WORKSPACE: "hunter2",
      GOALPOST_STORE_URL: "mysql://user:hunter2@host",
      GOALPOST_SANDBOX: "hunter2",
      GOALPOST_SANDBOX_NETWORK: "hunter2",
      GOALPOST_APPROVAL_SECONDS: "-1",
      PORT: "70000",
      GOALPOST_HTTP_HOST: "hunter2:80",
      GOALPOST_HTTP_TOKEN: "hunter2",
    };
    const problems = problemsOf(() => parseSettings(wrong, cwd));
    expect(namesIn(problems)).toEqual([...Object.keys(wrong), "GOALPOST_MODEL"]);
    expect(problems.join()).not.toContain("hunter2");
  });

  test.each([
    [{ PORT: "0" }, []],
    [{ TELEGRAM_WEBHOOK_URL: "https://a.example" }, ["TELEGRAM_BOT_TOKEN", "TELEGRAM_WEBHOOK_SECRET", "PORT"]],
    [{ GOALPOST_FALLBACK_API_KEY: "key" }, ["GOALPOST_FALLBACK_MODEL"]],
    [{ OPENAI_API_KEY: "", OPENAI_BASE_URL: "http://localhost:1/v1" }, []],
    [
      { OPENAI_BASE_URL: "http://localhost:1/v1", GOALPOST_JUDGE_BASE_URL: "https://api.openai.com/v1" },
      ["GOALPOST_JUDGE_API_KEY"],
    ],
  ])("%o also needs %o", (values, missing) => expect(namesIn(problemsOf(() => parse(values)))).toEqual(missing));

  test("the main key stays at the main address, and the main prices with the main model", () => {
    const { model, judge, fallbackModel } = parse({
      GOALPOST_PRICES: "$1.25, 10",
      GOALPOST_FALLBACK_MODEL: "main",
      GOALPOST_FALLBACK_BASE_URL: "https://api.openai.com.example/v1",
    });
    expect(model).toMatchObject({ api: "responses", prices: { input: 1.25, output: 10, cached: 1.25 } });
    expect(judge).toEqual(model);
    expect(fallbackModel).toMatchObject({ apiKey: undefined, api: "chat", prices: undefined });
    const other = parse({ GOALPOST_PRICES: "1,2", GOALPOST_JUDGE_MODEL: "small" }).judge;
    expect(other).toMatchObject({ name: "small", apiKey: "main-key", prices: undefined });
    expect(other.settingNames).toEqual({ name: "GOALPOST_JUDGE_MODEL" });
    expect(fallbackModel.settingNames).toMatchObject({ apiKey: "GOALPOST_FALLBACK_API_KEY" });
  });

  test("switches, amounts and paths", () => {
    const { settings, warnings } = load(undefined, {
      ...REQUIRED,
      GOALPOST_JUDGE_MODEL: "OFF",
      GOALPOST_TRANSCRIPTION_MODEL: "off",
      GOALPOST_CONTEXT_WINDOW: "16k",
      GOALPOST_MAX_TURNS: "1,000",
      GOALPOST_APPROVAL_SECONDS: "0.5",
      GOALPOST_SEND_PACING: "false",
      GOALPOST_SANDBOX_WRITABLE: "~/my cache, out:/opt",
    });
    expect(settings).toMatchObject({
      judge: undefined,
      transcription: undefined,
      contextWindow: 16_000,
      maxTurns: 100,
      approvalTimeoutMs: 500,
      sendPacing: false,
      sandbox: { writablePaths: [join(cwd, "my cache"), join(cwd, "out"), "/opt"] },
    });
    expect(warnings).toEqual([expect.stringContaining("lowered to 100")]);
  });

  test("every token, key and password is listed for masking", () => {
    const { secrets } = parse({
      TELEGRAM_BOT_TOKEN: "bot1:telegram",
      DISCORD_BOT_TOKEN: "Bot discord",
      GOALPOST_JUDGE_API_KEY: "judge",
      GOALPOST_STORE_URL: "redis://:p%40ss@host",
    });
    expect(secrets).toEqual(["1:telegram", "discord", "main-key", "judge", "p%40ss", "p@ss"]);
  });
});

test.each([
  [{ GOALPOST_MODEL: "claude-opus-5", ANTHROPIC_API_KEY: "a-key", OPENAI_API_KEY: "o-key" }, "messages", "a-key"],
  [{ OPENAI_BASE_URL: "https://api.anthropic.com/v1", OPENAI_API_KEY: "o-key" }, "messages", "o-key"],
  [{ OPENAI_BASE_URL: "https://shop.openai.azure.com/openai/v1/", OPENAI_API_KEY: "o-key" }, "responses", "o-key"],
  [
    { OPENAI_BASE_URL: "https://openrouter.ai/api/v1", GOALPOST_MODEL: "claude-opus-5", ANTHROPIC_API_KEY: "a-key" },
    "chat",
    undefined,
  ],
])("%j uses the %s API, with the key that is meant for it", (texts, api, apiKey) => {
  expect(resolveSettings({ GOALPOST_MODEL: "m", ...texts }, "/").settings.model).toMatchObject({ api, apiKey });
});

test.each([
  [{ GOALPOST_AGENT: "cursor" }, "GOALPOST_AGENT must be"],
  [{ GOALPOST_AGENT: "acp" }, "GOALPOST_AGENT_COMMAND is not set"],
  [{ GOALPOST_AGENT: "codex", GOALPOST_APPROVALS: "always" }, "codex cannot ask for every command"],
  [{ GOALPOST_AGENT: "claude", GOALPOST_SANDBOX_NETWORK: "off" }, "needs the network"],
  [{ GOALPOST_AGENT: "claude", GOALPOST_JUDGE_AGENT: "builtin" }, "GOALPOST_MODEL is not set"],
  [{ GOALPOST_AGENT: "claude", GOALPOST_AGENT_VARIABLES: "TELEGRAM_BOT_TOKEN" }, "other than Goalpost's own"],
])("%j is refused", (texts, problem) => {
  expect(resolveSettings(texts, "/").problems[0].text).toContain(problem);
});

describe("documentation", () => {
  const example = projectFile(".env.example");

  test("the example and the manual list exactly the settings", () => {
    const inExample = example.match(/(?<=^(# )?)[A-Z_]+(?==)/gm);
    const inManual = projectFile("docs/reference/configuration.md").match(/(?<=^\| (`\w+`, )?`)[A-Z_]+(?=`)/gm);
    expect(inExample.sort()).toEqual(SETTING_NAMES.toSorted());
    expect(inManual.sort()).toEqual(SETTING_NAMES.toSorted());
  });

  test("the example, copied unchanged, lacks only a model and its key", () => {
    expect(namesIn(problemsOf(() => load(example)))).toEqual(["GOALPOST_MODEL", "OPENAI_API_KEY"]);
  });

  test("the example shows the real defaults", () => {
    expect(load(example.replace(/^# (?=[A-Z_]+=)/gm, ""), REQUIRED)).toEqual(load("", REQUIRED));
  });
});
