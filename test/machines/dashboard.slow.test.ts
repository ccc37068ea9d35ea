import { expect, test } from "vitest";
import { servers } from "../store/backends.ts";
import { CHROMIUM } from "../support/browser.ts";
import { PHONE, timeout, visit } from "../support/dashboard.ts";
import { call } from "../support/fake-model.ts";
import { write } from "../support/loop.ts";
import { fleet } from "../support/machines.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV, TOKEN } from "../support/web.ts";

const [, redis] = servers;

test.skipIf(!redis.available || !CHROMIUM)(
  "the dashboard reviews work on a machine, and says when that is away",
  { timeout },
  async () => {
    const { user, model, bot, machine } = await fleet(redis, { redisDatabase: 6, gatewayEnv: HTTP_ENV });
    const laptop = await machine("laptop", { env: { GOALPOST_MODEL: "laptops-own" } });
    const api = await clientOf(bot);
    const { page, shows, tab, go, press, problems, picture } = await visit(
      `${api.url}/#token=${encodeURIComponent(TOKEN)}`,
      PHONE,
      "light",
    );
    await user.asks("/machine laptop", "now runs on");
    model.script(
      "agent",
      write("report.txt", "written on the laptop\n"),
      call("send_file", { path: "report.txt" }),
      "Done.",
    );
    await user.asks("/goal Report", "✓ Goal achieved");
    await page.locator(".goal-row", { hasText: "Report" }).click();
    await shows("body", "written on the laptop");
    await tab("Details");
    await shows("#details", /Machinelaptop.*Modellaptops-own/);

    await tab("Messages");
    const downloading = page.waitForEvent("download");
    await press("body", "Download");
    expect(String(await (await (await downloading).createReadStream()).toArray())).toBe("written on the laptop\n");
    const upload = await (await api.raw("/api/uploads", { method: "POST", body: "from the browser" })).json();
    model.script(
      "agent",
      ({ last }) => call("read_file", { path: /Attached file: ([^\]\n]+)/.exec(last)?.[1] }),
      "Read.",
    );
    await api.post(user.chat.id, { text: "Read this", files: [{ id: upload.id, name: "note.txt" }] });
    await user.hears("Read.");
    expect(model.requests.at(-1)?.last).toContain("from the browser");

    model.script("agent", { hang: true });
    await user.asks("/goal Work on", "Goal set");
    await until(() => model.requests.at(-1)?.last.includes("Work on"));
    await laptop.bot.stop();
    await shows("#status", "The machine laptop is away");
    await press("#controls", "Stop");
    await shows("#status", "Your stop is stored, but not yet confirmed");
    await tab("Review");
    await shows("body", "That is on the machine laptop, which is away");
    await picture("machine-away");
    await go("");
    await shows(".goal-row", "laptop is away");
    await laptop.start();
    await shows(".goal-row.is-aborted", "Work on");
    expect(problems).toEqual([]);
  },
);
