import { expect, onTestFinished, test } from "vitest";
import { Bot } from "./bot.ts";
import { held, scene } from "./scene.ts";
import { until } from "./until.ts";

export const logs = (bot, pattern) =>
  until(
    () => pattern.exec(bot.stderr),
    () => `${pattern} in:\n${bot.stderr}`,
  );
export const originOf = async (bot) => (await logs(bot, /(http:\/\/[\d.:]+)\/healthz/))[1];

export function beside(old, env = {}) {
  const bot = new Bot({ ...old.env, GOALPOST_STANDBY: "on", ...env });
  onTestFinished(() => bot.close());
  return bot.start();
}

export function testTakeover(backend) {
  test.runIf(backend.available)(`on ${backend.name}, it waits healthy and finishes the old one's turn`, async () => {
    const { url } = await backend.create(14);
    const { bot, user, model } = await scene("telegram", { env: { GOALPOST_STORE_URL: url }, processes: 1 });
    const lost = held("From the old one");
    model.script("agent", lost.step, "From the new one");
    await user.says("Hello");
    await lost.asked();

    const next = beside(bot, { PORT: "0" });
    const origin = await originOf(next);
    const health = async () => (await fetch(`${origin}/healthz`)).json();
    expect(await health()).toEqual({ ok: true, standby: true, checks: { store: true } });
    expect((await fetch(`${origin}/telegram`, { method: "POST" })).status).toBe(503);
    // The line about the sandbox comes right after orphans are ended, and before any adapter is made.
    expect(next.stderr).not.toContain("Commands run");

    expect(await bot.stop()).toBe(0);
    await until(async () => (await health()).checks.telegram);
    await user.hears("From the new one");
    expect(next.stderr).toContain("Commands run");
    lost.release();
  });
}
