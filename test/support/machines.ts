import { expect, onTestFinished } from "vitest";
import { relay, type servers } from "../store/backends.ts";
import { Bot } from "./bot.ts";
import { type PlatformName, scene } from "./scene.ts";
import { until } from "./until.ts";

type Environment = Record<string, string | undefined>;
const JOINED = "This machine has joined the gateway";

interface Options<Name> {
  platform?: Name;
  kind?: "private" | "group" | "thread";
  /** For the gateway and every machine. */
  env?: Environment;
  gatewayEnv?: Environment;
  /** Test files that may run at the same time each need their own. */
  redisDatabase: number;
}

/** A gateway on a real PostgreSQL or Redis, and a way to add machines, each behind a link that can be cut. */
export async function fleet<Name extends PlatformName = "telegram">(
  server: (typeof servers)[number],
  { platform, kind, env, gatewayEnv, redisDatabase }: Options<Name>,
) {
  const { url } = await server.create(redisDatabase);
  const own = { GOALPOST_STORE_URL: url, GOALPOST_MACHINES: "on", ...env, ...gatewayEnv };
  const parts = await scene(platform, { kind, env: own, processes: Infinity });

  async function machine(name: string, { env: more = {}, main = undefined as string | undefined, joins = true } = {}) {
    const link = await relay(url);
    const bot = new Bot({ ...parts.model.env, GOALPOST_STORE_URL: link.url, ...env, ...more }, main);
    onTestFinished(async () => {
      bot.process?.kill("SIGCONT");
      await bot.close();
      expect(bot.stderr).not.toContain("An error was not handled");
    });
    const joinings = () => bot.stderr.split(JOINED).length - 1;
    const joined = (times: number) =>
      until(
        () => joinings() >= times,
        () => `${name} to join:\n${bot.stderr}\n${parts.bot.stderr}`,
      );
    const start = () => {
      const before = joinings();
      bot.start(["machine", "--name", name]);
      return joins ? joined(before + 1) : undefined;
    };
    await start();
    return { bot, link, start, joined };
  }
  return { ...parts, url, machine };
}
