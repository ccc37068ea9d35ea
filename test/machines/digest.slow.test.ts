import { expect, test } from "vitest";
import { servers } from "../store/backends.ts";
import { call } from "../support/fake-model.ts";
import { fleet } from "../support/machines.ts";

const [postgres] = servers;

test.skipIf(!postgres.available)("a machine keeps the gateway's quiet hours, and gets the digest's press", async () => {
  // In this zone it is now between 12:00 and 13:00.
  const behind = new Date().getUTCHours() - 12;
  const GOALPOST_TIME_ZONE = `Etc/GMT${behind < 0 ? "" : "+"}${behind}`;
  const gatewayEnv = { GOALPOST_TIME_ZONE, GOALPOST_QUIET_HOURS: "10:00-15:00" };
  const { user, model, bot, start, machine } = await fleet(postgres, { redisDatabase: 0, gatewayEnv });
  await machine("laptop");
  await user.asks("/machine laptop", "now runs on");
  model.script("agent", call("ask_user", { question: "Which?", options: ["Red", "Blue"] }));
  await user.says("/goal Paint the shed");
  expect(await user.hears("Which?")).toMatchObject({ loud: false });

  await bot.stop();
  await start({ GOALPOST_QUIET_HOURS: "10:00-11:00" });
  expect(await user.hears(/1 needs you.*Paint the shed/s)).toMatchObject({ loud: true });
  await user.chat.press("1 · Blue");
  expect(await user.hears("✓ Goal achieved")).toMatchObject({ loud: true });
  expect(user.messages().filter(({ text }) => text.startsWith("Digest"))).toHaveLength(1);
});
