import { describe, expect, test } from "vitest";
import { open, relay, servers } from "../store/backends.ts";
import { pgbouncer } from "../store/pgbouncer.ts";
import { shell } from "../support/faults.ts";
import { held, scene } from "../support/scene.ts";
import { beside, originOf, testTakeover } from "../support/standby.ts";
import { until } from "../support/until.ts";

for (const { name, available, create } of servers) {
  test.skipIf(!available)(`on ${name}, a goal outlives a kill that takes the data folder with it`, async () => {
    const { url } = await create(10);
    const { user, model, bot, start } = await scene("telegram", { env: { GOALPOST_STORE_URL: url }, processes: 1 });
    const interrupted = held({ hang: true });
    model.script("agent", shell("echo one > a.txt"), interrupted.step, "Done.");
    await user.says("/goal Write a.txt\ngate: test -s a.txt");
    await interrupted.asked();
    await bot.stop("SIGKILL");
    await start({ GOALPOST_DATA_DIR: `${bot.dataDir}-new` });
    await user.hears("Goalpost restarted");
    await user.hears("✓ Goal achieved");
    expect(model.requests[2].raw).toBe(model.requests[1].raw);
  });

  test.skipIf(!available)(`on ${name}, a reset connection stops nothing, and a real takeover exits 1`, async () => {
    const options = await create(10);
    const link = await relay(options.url);
    const { user, bot } = await scene("telegram", { env: { GOALPOST_STORE_URL: link.url }, processes: 1 });
    const stale = link.resetClientSide();
    await until(() => stale.some(({ far }) => far.readableEnded || far.destroyed));
    await user.asks("/goal Do it", "✓ Goal achieved");

    link.cut();
    await (await open(options)).lockGateway(() => {});
    await link.restore();
    expect(await bot.exited).toBe(1);
    expect(bot.stderr).toContain("Another gateway has taken over");
  });
}

describe("standby", () => {
  for (const backend of [servers[1], pgbouncer("transaction")]) testTakeover(backend);

  test.runIf(servers[0].available)("it is unhealthy while the store is away, and goes on waiting", async () => {
    const { url } = await servers[0].create();
    const link = await relay(url);
    const { bot, user } = await scene("telegram", { env: { GOALPOST_STORE_URL: url }, processes: 1 });
    const origin = await originOf(beside(bot, { PORT: "0", GOALPOST_STORE_URL: link.url }));
    link.cut();
    await until(async () => (await fetch(`${origin}/healthz`)).status === 503);
    await bot.stop();
    await link.restore();
    expect(await user.asks("Hello")).toBe("OK");
  });
});
