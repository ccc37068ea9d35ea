import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { examine } from "../../src/cli/checks/check.ts";
import { model as modelCheck } from "../../src/cli/checks/models.ts";
import { parseSettingsFile, withValues } from "../../src/settings/file.ts";
import { put } from "../agent/folders.ts";
import { Bot } from "../support/bot.ts";
import { FakeDiscord } from "../support/fake-discord.ts";
import { call, FakeModel } from "../support/fake-model.ts";
import { FakeTelegram } from "../support/fake-telegram.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { scene } from "../support/scene.ts";
import { parseSettings } from "../support/settings.ts";
import { until } from "../support/until.ts";
import { HAS_PTY, onTerminal } from "./pty.ts";

const ENTER = "\r";
const UP = "\x1b[A";
const [HOME, CLEAR] = ["\x01", "\x15"];

/** Every address leads to a fake, whatever is answered. */
async function fakes() {
  const [model, telegram, discord] = await Promise.all([FakeModel.start(), FakeTelegram.start(), FakeDiscord.start()]);
  const { TELEGRAM_API_ROOT } = telegram.env;
  const bot = new Bot({
    TELEGRAM_API_ROOT,
    DISCORD_API_ROOT: discord.env.DISCORD_API_ROOT,
    OPENAI_BASE_URL: model.url,
  });
  onTestFinished(async () => {
    await bot.close();
    await Promise.all([model.close(), telegram.close(), discord.close()]);
  });
  return { model, telegram, discord, bot };
}

/** Like OpenRouter, it lists its models whatever the key. Every other request goes on to `model`. */
async function listingForAnyKey(model: FakeModel, data: object[]) {
  const server = createServer((incoming, response) => {
    const { url = "", method, headers } = incoming;
    if (url === "/v1/models") response.setHeader("content-type", "application/json").end(JSON.stringify({ data }));
    else
      incoming.pipe(
        request(new URL(url, model.url), { method, headers }, (answer) =>
          answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers)),
        ),
      );
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
}

async function answerFirstStart(sees, model: FakeModel, bot: Bot) {
  await sees(`Set one up now, in ${join(bot.dataDir, ".env")}?`, ENTER);
  await sees("● Another", ENTER);
  await sees(model.url, ENTER);
  await sees("API key", model.options.key + ENTER);
  await sees("Model (", `fake${ENTER}`);
  await sees("Telegram token", ENTER);
  await sees("Discord token", ENTER);
  await sees("Git token", ENTER);
}

describe("doctor", () => {
  test("passes beside a running gateway, despite an inherited PORT", async () => {
    const { model, user, bot: gateway } = await scene();
    const discord = await FakeDiscord.start();
    const bot = new Bot({ ...gateway.env, ...discord.env, PORT: "/run/app.sock" });
    onTestFinished(() => Promise.all([bot.close(), discord.close()]));
    model.script("agent", call("ping"));

    expect(await bot.start(["doctor"]).exited, bot.output).toBe(0);
    for (const name of ["Store", "Git", "Workspace", "Telegram", "Discord", "Model", "Judge"]) {
      expect(bot.stdout).toContain(`✓ ${name}`);
    }
    for (const name of ["MCP", "Others", "Fallback"])
      expect(bot.stdout).toMatch(new RegExp(`^- ${name} +Not set`, "m"));
    expect(bot.stdout).not.toMatch(/✓.*(Not set|Off)/);
    expect(bot.stdout).toMatch(/PORT would stop.*@goalpost_test_bot.*oauth2\/authorize/s);
    expect(await user.asks("Still there?")).toBe("OK");
    expect(gateway.stderr).not.toContain("held up");
  });

  test("names the setting behind each failure, and no secret", async () => {
    const { model, bot } = await fakes();
    const secrets = {
      TELEGRAM_BOT_TOKEN: "1:wrong-telegram",
      DISCORD_BOT_TOKEN: "wrong-discord",
      GOALPOST_FALLBACK_API_KEY: "wrong-fallback",
    };
    model.script("judge", "Looks fine to me.");
    put(bot.dataDir, "goalpost.db", "This is not a database, and is long enough to show it.".repeat(9));
    put(bot.dataDir, "mcp.json", '{"mcpServers": {"gone": {"command": "/no/such/program"}}}');
    const env = { ...model.env, ...secrets, GOALPOST_FALLBACK_MODEL: "spare", GOALPOST_WORKSPACE: bot.dataDir };

    expect(await bot.start(["doctor"], env).exited).toBe(1);
    for (const line of [
      /✗ Store .*goalpost\.db/,
      /✗ Workspace .*GOALPOST_WORKSPACE/,
      /✗ Telegram .*Copy TELEGRAM_BOT_TOKEN/,
      /✗ Discord .*Copy DISCORD_BOT_TOKEN/,
      /✗ MCP .*gone.*mcp\.json/,
      /✗ Model .*Set GOALPOST_MODEL/,
      /✗ Judge .*Set GOALPOST_JUDGE_MODEL/,
      /✗ Fallback .*Check GOALPOST_FALLBACK_API_KEY/,
    ]) {
      expect(bot.stdout).toMatch(line);
    }
    for (const secret of [...Object.values(secrets), model.options.key]) expect(bot.output).not.toContain(secret);
  });

  test("finds a server that drops input, and a provider that cannot transcribe", async () => {
    const model = await FakeModel.start({ dialect: "ollama", window: 4096 });
    const bot = new Bot({ ...model.env, GOALPOST_TRANSCRIPTION_BASE_URL: model.url.replace("v1", "none") });
    onTestFinished(async () => void (await Promise.all([bot.close(), model.close()])));
    model.options.key = null;
    model.always("agent", call("ping"));
    expect(await bot.start(["doctor"]).exited).toBe(1);
    expect(bot.stdout).toMatch(/✗ Model .*about 4096 tokens.*OLLAMA_CONTEXT_LENGTH=32768/);
    expect(bot.stdout).toMatch(/! Voice .*GOALPOST_TRANSCRIPTION_BASE_URL/);
  });

  test("gives up on a silent model, and hangs up", async () => {
    const { model } = await fakes();
    model.always("agent", { hang: true });
    expect(await examine({ ...modelCheck, limitMs: 100 }, parseSettings(model.env, "/"))).toEqual({
      level: "failed",
      detail: "No answer within 0.1 s. Check GOALPOST_MODEL and OPENAI_BASE_URL.",
    });
    await until(() => model.requests.every(({ aborted }) => aborted));
  });
});

test("without settings or a terminal, each command says what to do", async () => {
  const { bot } = await fakes();
  expect(await bot.start(["start"]).exited).toBe(2);
  expect(bot.stderr).toMatch(/GOALPOST_MODEL is not set.*goalpost init.*npm run demo/s);
  expect(await bot.start(["doctor"]).exited).toBe(2);
  expect(bot.stdout).toMatch(/✗ Settings.*GOALPOST_MODEL is not set/s);
  expect(await bot.start(["init"]).exited).toBe(2);
  expect(bot.stderr).toContain(`copy .env.example to ${join(bot.dataDir, ".env")}`);
});

test("written values are read back as they were, each on one line", () => {
  const values = { A: 'a "b" #c \\', B: "" };
  const written = withValues(Buffer.from("\ufeffexport a=1\r\n# note\r\nA=1\r\nB=2\r\nC=3"), values);
  expect(parseSettingsFile(Buffer.from(written))).toEqual({ values: { A: values.A, C: "3" }, problems: [] });
  expect(written.split("\n").slice(1)).toEqual(["# note", "B=", "C=3", ""]);
});

describe.runIf(HAS_PTY)("init", () => {
  test("checks each answer, takes corrections and keeps the file's other lines", async () => {
    const { model, telegram, discord, bot } = await fakes();
    const file = join(bot.dataDir, ".env");
    put(bot.dataDir, ".env", "# mine\nGOALPOST_MODEL=old\nGOALPOST_MAX_TURNS=7\n");
    bot.write({ ".env": "GOALPOST_MAX_TURNS=1" });
    model.script("agent", "I have no tools.");
    const { sees, output, exited } = onTerminal(bot, ["init"], { PORT: "3000" });

    await sees("● Another", ENTER);
    await sees(model.url, ENTER);
    await sees("API key (", `wrong-key-1234${ENTER}`);
    await sees("Check OPENAI_API_KEY");
    await sees("● Enter the key again", ENTER);
    await sees("API key (", model.options.key + ENTER);
    await sees("Model (", `er${ENTER}`);
    await sees("older did not call the tool");
    await sees("● Choose another model", UP + ENTER);
    await sees("Telegram token", `two words${ENTER}`);
    await sees("TELEGRAM_BOT_TOKEN must be");
    await sees("Telegram token", telegram.token + ENTER);
    await sees("@goalpost_test_bot");
    await sees("Discord token", discord.env.DISCORD_BOT_TOKEN + ENTER);
    await sees("Git token", ENTER);

    expect(await exited).toBe(0);
    expect(output()).toMatch(/oauth2\/authorize.*project\/\.env instead.*\/pair <code>.*Next: goalpost start/s);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readFileSync(file, "utf8")).toMatch(/^# mine\nGOALPOST_MODEL=older\nGOALPOST_MAX_TURNS=7\n/);
    for (const secret of [model.options.key, telegram.token, discord.env.DISCORD_BOT_TOKEN]) {
      expect(readFileSync(file, "utf8")).toContain(`=${secret}\n`);
      expect(output()).not.toContain(secret);
    }
  });

  test("asks again only for a malformed address or a refused key, and offers the listed models", async () => {
    const { model, bot } = await fakes();
    const address = await listingForAnyKey(model, [
      { id: "a/fake-mini" },
      { id: "fake", supported_parameters: ["tools"] },
      { id: "painter", supported_parameters: ["seed"] },
    ]);
    model.script("agent", "I have no tools.", call("ping"));
    put(bot.root, "home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
    const { sees, output, exited } = onTerminal(bot, ["init"]);

    await sees("● Another", ENTER);
    await sees(model.url, CLEAR + address.replace("http://", "") + ENTER);
    await sees("Start it with https://", `${HOME}http://${ENTER}`);
    await sees("API key (", `wrong-key-1234${ENTER}`);
    await sees("a/fake-mini", `fake${ENTER}`);
    await sees("Check OPENAI_API_KEY");
    await sees("● Enter the key again", ENTER);
    await sees("API key (", model.options.key + ENTER);
    await sees(" fake did not call the tool");
    await sees("● Choose another model", ENTER);
    await sees("a/fake-mini", `unlisted${ENTER}`);
    await sees("unlisted called a tool");
    await sees("Telegram token", ENTER);
    await sees("Discord token", ENTER);
    await sees("Git token", ENTER);
    await sees("Author of the commits", ENTER);

    expect(await exited).toBe(0);
    expect(output()).not.toContain("painter");
    expect(parseSettingsFile(readFileSync(join(bot.dataDir, ".env"))).values).toEqual({
      OPENAI_BASE_URL: address,
      OPENAI_API_KEY: model.options.key,
      GOALPOST_MODEL: "unlisted",
      GOALPOST_GIT_AUTHOR: "Ada <ada@example.com>",
    });
  });

  test("checks the git token at its host, offers its account as the author, and keeps both next time", async () => {
    const { model, bot } = await fakes();
    const github = await FakeGitHub.start();
    // The host is set beforehand, so that no answer can lead to the real one.
    put(bot.dataDir, ".env", `GOALPOST_GIT_HOST=${github.url}/old\n`);
    put(bot.root, "home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
    model.always("agent", call("ping"));
    const saved = () => parseSettingsFile(readFileSync(join(bot.dataDir, ".env"))).values;
    const upToGit = async () => {
      const terminal = onTerminal(bot, ["init"]);
      await terminal.sees("● Another", ENTER);
      await terminal.sees(model.url, ENTER);
      await terminal.sees("API key", model.options.key + ENTER);
      await terminal.sees("Model (", `${CLEAR}fake${ENTER}`);
      await terminal.sees("Telegram token", ENTER);
      await terminal.sees("Discord token", ENTER);
      await terminal.sees("write:repository");
      return terminal;
    };

    const first = await upToGit();
    github.intercept = () => [401, { message: "Bad credentials" }];
    await first.sees("Git token", `ghp_expired${ENTER}`);
    await first.sees("Its host", CLEAR + github.url + ENTER);
    await first.sees("does not accept the token");
    github.intercept = undefined;
    await first.sees("● Enter the token and its host again", ENTER);
    await first.sees("Git token", github.token + ENTER);
    await first.sees("Its host", ENTER);
    await first.sees("accepts it, as helper");
    await first.sees("Author of the commits", ENTER);
    expect(await first.exited).toBe(0);
    expect(first.output()).not.toMatch(/ghp_/);
    const author = "helper <4711+helper@users.noreply.127.0.0.1>";
    expect(saved()).toMatchObject({ ...github.env, GOALPOST_GIT_AUTHOR: author });

    const before = saved();
    github.owner = "renamed";
    const second = await upToGit();
    await second.sees("Git token (Enter keeps", ENTER);
    await second.sees("Author of the commits", ENTER);
    expect([await second.exited, saved()]).toEqual([0, before]);
  });

  test("is offered by a first start, which then carries on; Ctrl-C saves nothing", async () => {
    const { model, bot } = await fakes();
    const cancelled = onTerminal(bot, ["start"]);
    await cancelled.sees(`Set one up now, in ${join(bot.dataDir, ".env")}?`, ENTER);
    await cancelled.sees("● Another", "\x03");
    expect(await cancelled.exited).toBe(130);
    expect(existsSync(bot.dataDir)).toBe(false);

    model.script("agent", call("ping"), "OK", "Hello there.");
    const foreign = "OPENAI_API_KEY=sk-the-projects-own-key\n";
    bot.write({ ".env": foreign });
    const { sees, exited } = onTerminal(bot, ["start"]);
    await answerFirstStart(sees, model, bot);
    await sees("Ctrl-D leaves");
    await sees("> ", `Hi${ENTER}`);
    await sees("Hello there.", "\x04");
    expect(await exited).toBe(0);
    expect(readFileSync(join(bot.workspace, ".env"), "utf8")).toBe(foreign);
  });

  test("does not start with the shell's key in place of the one entered", async () => {
    const { model, bot } = await fakes();
    model.script("agent", call("ping"));
    const { sees, exited } = onTerminal(bot, ["start"], { OPENAI_API_KEY: "sk-of-another-provider" });
    await answerFirstStart(sees, model, bot);
    await sees("unset OPENAI_API_KEY");
    expect(await exited).toBe(2);
  });
});
