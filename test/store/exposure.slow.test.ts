import { spawn } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { refuseUnprotectedStore } from "../../src/store/exposure.ts";
import { Bot } from "../support/bot.ts";
import { until } from "../support/until.ts";
import { servers, temporaryFolder } from "./backends.ts";
import { freePort, pgbouncer } from "./pgbouncer.ts";

const [postgres, redis] = servers;

async function startRedis(...settings: string[]) {
  const port = await freePort();
  const options = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", "", "--dir", temporaryFolder()];
  const child = spawn("redis-server", [...options, ...settings], { env: { PATH: process.env.PATH } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let log = "";
  child.stdout.on("data", (text) => {
    log += text;
  });
  await until(() => log.includes("Ready to accept"));
  return port;
}

describe.skipIf(!redis.available)("Redis", () => {
  test.each(["start", "doctor"])("without a password is refused by %s, with the fix", async (command) => {
    const url = `redis://localhost:${await startRedis()}/3`;
    const env = { OPENAI_BASE_URL: "http://127.0.0.1:9/v1", OPENAI_API_KEY: "made-up", GOALPOST_MODEL: "any" };
    const bot = new Bot({ ...env, GOALPOST_STORE_URL: url, PORT: "0", GOALPOST_HTTP_TOKEN: "t".repeat(32) });
    onTestFinished(() => bot.close());
    expect(await bot.start([command]).exited).not.toBe(0);
    expect(bot.output).toMatch(/lets anyone in without a password.*requirepass/);
  });

  test("is refused when Goalpost's user has a password, but the default user has none", async () => {
    const port = await startRedis("--user", "goalpost", "on", ">made-up-word", "~*", "&*", "+@all");
    await expect(refuseUnprotectedStore(`redis://goalpost:made-up-word@127.0.0.1:${port}`)).rejects.toThrow("anyone");
  });

  test("with a password is accepted", async () => {
    await expect(refuseUnprotectedStore((await redis.create(9)).url)).resolves.toBeUndefined();
  });
});

describe.skipIf(!pgbouncer("session").available)("PostgreSQL", () => {
  test("that trusts its clients is refused, though the address has a password", async () => {
    const { url } = await pgbouncer("session", "auth_type = trust").create();
    await expect(refuseUnprotectedStore(url)).rejects.toThrow("pg_hba.conf");
  });

  test("that asks for a password is accepted", async () => {
    await expect(refuseUnprotectedStore((await postgres.create()).url)).resolves.toBeUndefined();
  });
});
