import { describe, expect, test } from "vitest";
import { sqlite } from "../store/backends.ts";
import { freePort } from "../store/pgbouncer.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { beside, logs, originOf, testTakeover } from "../support/standby.ts";

describe("PORT without a token", () => {
  test("the bot runs, and only its health is served", SLOW, async () => {
    const { bot, user } = await scene("telegram", { env: { PORT: "0" } });
    expect(await user.asks("Hello")).toBe("OK");
    const origin = await originOf(bot);
    expect(bot.stderr).toContain("To turn them on, set GOALPOST_HTTP_TOKEN");
    expect(await (await fetch(`${origin}/healthz`)).json()).toEqual({
      ok: true,
      checks: { store: true, telegram: true },
    });
    for (const route of ["GET /", "GET /metrics", "GET /api/sessions", "POST /api/sessions/demo/messages"]) {
      const [method, path] = route.split(" ");
      const response = await fetch(origin + path, { method, headers: { authorization: "Bearer undefined" } });
      expect([response.status, await response.text()]).toEqual([404, expect.stringContaining("GOALPOST_HTTP_TOKEN")]);
    }

    await bot.stop();
    expect(await bot.start(["start"], { TELEGRAM_BOT_TOKEN: "1:wrong" }).exited).toBe(2);
    expect(await bot.start(["start"], { TELEGRAM_BOT_TOKEN: undefined }).exited).toBe(2);
    expect(bot.stderr).toContain("PORT with GOALPOST_HTTP_TOKEN");
  });

  test("Telegram's webhook is served, and still needs its secret", async () => {
    const webhook = {
      TELEGRAM_WEBHOOK_URL: "https://bot.example.com/hook",
      TELEGRAM_WEBHOOK_SECRET: "a-webhook-secret",
    };
    const { bot, user, platform } = await scene("telegram", { env: { PORT: "0", ...webhook } });
    const origin = await originOf(bot);
    const post = (body, headers) => fetch(`${origin}/hook`, { method: "POST", body, headers });
    platform.updates.webhookTarget = async (request) => post(await request.text(), request.headers);
    expect((await post("{}")).status).toBe(401);
    expect(await user.asks("Hello")).toBe("OK");
  });
});

describe("standby", () => {
  testTakeover(sqlite);

  test("it can be stopped, and gets the port of a gateway that is killed", SLOW, async () => {
    const { bot, user } = await scene("telegram", {
      env: { PORT: `${await freePort()}`, GOALPOST_STANDBY: "on" },
      processes: 1,
    });
    const [stopped, next] = [beside(bot), beside(bot)];
    await Promise.all([stopped, next].map((each) => logs(each, /No health check is served/)));
    expect(await stopped.stop()).toBe(0);
    await bot.stop("SIGKILL");
    expect(await originOf(next)).toBe(await originOf(bot));
    expect(await user.asks("Hello")).toBe("OK");
  });
});
