import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { resolveSettings } from "../../src/settings/resolve.ts";
import { withoutSecrets } from "../../src/workspace/process/environment.ts";
import { failing, setUp } from "./setup.ts";

const HEADERS = {
  ANTHROPIC_WORKSPACE_ID: "wrkspc_01",
  ANTHROPIC_CUSTOM_HEADERS: "X-Team: shop\nX-Gateway-Key: Bearer made-up-gateway-key",
  OPENAI_CUSTOM_HEADERS: "X-Title: Our shop\\nX-Route: a:b",
};
const anthropics = { "anthropic-workspace-id": "wrkspc_01", "x-team": "shop", "x-gateway-key": expect.any(String) };
const openAis = { "x-title": "Our shop", "x-route": "a:b" };
const resolve = (texts: object) => resolveSettings({ ...HEADERS, ...texts }, "/");

test("headers are meant for one server each, and reach neither a command nor a chat", () => {
  const claude = { GOALPOST_MODEL: "claude-x", ANTHROPIC_API_KEY: "key" };
  const { settings } = resolve({ ...claude, GOALPOST_JUDGE_BASE_URL: "http://judge.test/v1" });
  expect([settings.model.headers, settings.judge?.headers]).toEqual([anthropics, undefined]);
  const mixed = resolve({
    ...{ GOALPOST_MODEL: "m", OPENAI_BASE_URL: "http://main.test/v1" },
    ...{ GOALPOST_FALLBACK_MODEL: "claude-x", GOALPOST_FALLBACK_BASE_URL: "https://api.anthropic.com/v1" },
  }).settings;
  expect([mixed.model.headers, mixed.judge?.headers, mixed.fallbackModel?.headers]).toEqual([
    openAis,
    openAis,
    anthropics,
  ]);
  expect(resolve({ ...claude, ANTHROPIC_BASE_URL: "https://gateway.test" }).settings.model.headers).toEqual({
    "anthropic-workspace-id": "wrkspc_01",
  });
  expect(settings.secrets).toEqual(["key", "made-up-gateway-key"]);
  expect(withoutSecrets(HEADERS, [], [])).toEqual({});
});

test.each(["made-up-value", "Host: made-up-value", "X-Name: made-up-valué"])(
  "%j is refused, and not quoted",
  (text) => {
    const { problems } = resolve({ GOALPOST_MODEL: "m", OPENAI_API_KEY: "key", OPENAI_CUSTOM_HEADERS: text });
    expect(problems.map((each) => each.text)).toEqual([expect.stringMatching(/^OPENAI_CUSTOM_HEADERS (?!.*made-up)/)]);
  },
);

test("a key that needs a workspace names the setting, and works with it", async () => {
  vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "Anthropic-Workspace-Id: for-another-server");
  const message = "anthropic-workspace-id is required when authenticating with an identity-linked API key";
  const refuses = ({ headers }) => headers["anthropic-workspace-id"] !== "wrkspc_01" && { status: 400, message };
  await expect((await setUp("messages", { refuses })).ask()).rejects.toThrow("key. Set ANTHROPIC_WORKSPACE_ID");
  const { ask } = await setUp("messages", { refuses }, { headers: { "anthropic-workspace-id": "wrkspc_01" } });
  expect((await ask()).text).toBe("OK");
});

test("a header that holds no secret blanks no word in a chat", () => {
  const { settings } = resolve({
    OPENAI_CUSTOM_HEADERS: "x-portkey-provider: anthropic\nX-Author: Marianne\nx-portkey-api-key: made-up-key",
    ANTHROPIC_CUSTOM_HEADERS: "anthropic-beta: context-1m-2025-08-07\nHelicone-Auth: Bearer made-up-too",
  });
  expect(settings.secrets).toEqual(["made-up-key", "made-up-too"]);
});

test.each(["chat", "responses", "messages"])("over %s, a header is masked, and stays with its server", async (api) => {
  const headers = { "x-gateway-key": "made-up-gateway-key" };
  const { fake, ask } = await setUp(api, {}, { headers });
  fake.script("agent", failing(401, "Bad made-up-gateway-key"));
  await expect(ask()).rejects.toThrow("Bad [secret]");
  expect(fake.requests[0].headers).toMatchObject(headers);

  const seen = [];
  const gateway = createServer((request, response) => {
    seen.push(request.headers["x-gateway-key"]);
    const [, step, rest] = /^\/(\w+)(.*)/.exec(request.url);
    const location = { old: `/new${rest}`, new: new URL(rest, other).href, loop: request.url }[step];
    response.writeHead(307, { location }).end();
  });
  const elsewhere = createServer((request, response) => {
    seen.push([
      request.method,
      request.headers["x-gateway-key"],
      request.headers.authorization ?? request.headers["x-api-key"],
    ]);
    response.writeHead(401).end("Who are you?");
  });
  const [root, other] = await Promise.all([gateway, elsewhere].map(serve));
  const askAt = async (path) => (await setUp(api, {}, { headers, baseUrl: root + path })).ask({ attempts: 1 });
  await expect(askAt("/old/v1")).rejects.toThrow("Who are you?");
  expect(seen).toEqual(["made-up-gateway-key", "made-up-gateway-key", ["POST", undefined, undefined]]);
  await expect(askAt("/loop/v1")).rejects.toThrow("redirect");
});

async function serve(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
