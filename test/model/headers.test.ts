import { once } from "node:events";
import { createServer } from "node:http";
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

test.each(["chat", "responses", "messages"])("over %s, a header is sent, masked, and not redirected", async (api) => {
  const headers = { "x-gateway-key": "made-up-gateway-key" };
  const { fake, ask } = await setUp(api, {}, { headers });
  fake.script("agent", failing(401, "Bad made-up-gateway-key"));
  await expect(ask()).rejects.toThrow("Bad [secret]");
  expect(fake.requests[0].headers).toMatchObject(headers);

  const moved = createServer(({ url }, response) =>
    response.writeHead(307, { location: new URL(url, fake.url).href }).end(),
  );
  await once(moved.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void moved.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(moved.address() as AddressInfo).port}/v1`;
  await expect((await setUp(api, {}, { headers, baseUrl })).ask({ attempts: 1 })).rejects.toThrow("redirect");
  expect(fake.requests).toHaveLength(1);
});
