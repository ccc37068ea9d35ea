import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { PHONE, timeout, visit } from "../support/dashboard.ts";
import { call, verdict } from "../support/fake-model.ts";
import { shell } from "../support/loop.ts";
import { aimAt } from "../support/touch.ts";
import { until } from "../support/until.ts";
import { TOKEN, webScene } from "../support/web.ts";

const LONG_COMMAND = ["echo first line", ...Array.from({ length: 14 }, (_, line) => `echo ${line}`)].join("\n");
const DATE = /[A-Z][a-z]{2} \d+, (\d{4}, )?\d+:\d\d\s[AP]M/.source;

test.skipIf(!CHROMIUM)(
  "what needs the user comes first, and no tap answers what was not seen",
  { timeout },
  async () => {
    const { api, model, user } = await webScene({ GOALPOST_APPROVALS: "always" });
    model.script("agent", call("ask_user", { question: "Which colour?", options: ["Teal", "Plum"] }));
    await user.asks("/goal Paint the shed", "Which colour?");
    model.script("judge", verdict("continue", "more"), verdict("continue", "more"));
    await api.post("paused", "/goal Go round\nturns: 1");
    await api.reaches("paused", "paused");
    model.script("agent", { text: "Costly.", usage: { input: 20_000, output: 10 } });
    model.script("judge", verdict("continue", "more"));
    await api.post("costly", "/goal:10k Spend it");
    await api.reaches("costly", "budget_limited");
    model
      .always("judge", verdict("continue", "more"))
      .script("agent", call("update_goal", { action: "wait", seconds: 3600 }));
    await api.post("waiting", "/goal Sleep on it");
    await api.reaches("waiting", "waiting");
    model.script("agent", shell(LONG_COMMAND), shell(LONG_COMMAND.replace("first line", "unseen\u202e")), "Fine.");
    await api.post("asks", "Count for me");
    await until(async () => (await api.json("/asks")).body.need);
    for (const number of [1, 2, 3, 4]) {
      await api.post(`idle-${number}`, "/schedule every 7d Tidy up");
    }

    const dashboard = await visit(`${api.url}/#token=${TOKEN}`, PHONE, "light");
    const { page, problems, shows, button, press, tab, go, focused, overflow, picture } = dashboard;
    await shows("#filters", "Needs you 4");
    const rows = () => page.locator("#goals a").allInnerTexts();
    expect((await rows()).slice(0, 5)).toEqual(
      [
        "^blocked.*Paint the shed.*Which colour",
        "^paused.*Go round.*1/1 turns used",
        "^out of budget.*Spend it.*of 10k tokens",
        `^needs approval.*echo first line.*Since ${DATE}`,
        `^waiting.*Wakes ${DATE} \\(in (1 h|\\d+ min)\\)`,
      ].map((row) => expect.stringMatching(new RegExp(row, "s"))),
    );
    expect(await page.title()).toBe("(4) Goalpost");
    await picture("list");

    // The list keeps its place and its focus.
    const last = page.locator("#goals a").last();
    await last.focus();
    const [place, name] = [await page.evaluate("scrollY"), await last.innerText()];
    await page.keyboard.press("Enter");
    await tab("Details");
    await shows("#details", /Tidy up.*next /);
    await page.getByRole("link", { name: "All goals" }).click();
    await last.waitFor();
    expect([place, await page.evaluate("scrollY"), await focused()]).toEqual([
      expect.toSatisfy((y) => y > 0),
      place,
      name,
    ]);
    await press("#filters", "Needs you");
    await until(async () => (await rows()).length === 4);

    /** Taps a button, and the same spot once `next` has come. The second tap is dated 1.2 s later on any machine. */
    const tapTwice = async (area: string, label: string, next: string) => {
      const point = await aimAt(button(area, label));
      const at = await page.evaluate(() => performance.now());
      await page.touchscreen.tap(point.x, point.y);
      await shows(area, next);
      return page.evaluate(
        ({ x, y, value }) => {
          const target = document.elementFromPoint(x, y) as HTMLElement;
          target.dispatchEvent(
            Object.defineProperty(new MouseEvent("click", { bubbles: true }), "timeStamp", { value }),
          );
          return { on: target.textContent, wasTaken: target.ariaBusy !== null };
        },
        { ...point, value: at + 1200 },
      );
    };

    await page.locator("#goals a", { hasText: "needs approval" }).click();
    await shows("#banner .badge", "needs approval");
    const command = await page.locator("#need pre").evaluate((pre) => {
      const { top, bottom } = pre.getBoundingClientRect();
      return {
        text: pre.textContent,
        isInView: top > 0 && bottom < innerHeight && pre.scrollHeight <= pre.clientHeight,
      };
    });
    expect(command).toEqual({ text: LONG_COMMAND, isInView: true });
    await picture("approval");
    expect(await tapTwice("#need", "Allow once", "unseen")).toEqual({ on: "Allow once", wasTaken: false });
    expect((await api.json("/asks")).body.need.reason).toContain("unseen");
    await shows("#need pre", "unseen‹U+202E›");
    await press("#need", "Deny");
    await shows(".message", "Fine.");
    await until(async () => (await page.locator("#messages button:enabled").count()) === 0);
    await shows("#banner:focus", "no goal");
    expect(await page.locator("#need").isVisible()).toBe(false);
    await picture("spent");

    model.always("agent", { hang: true });
    await go("chat=costly");
    await press("#controls", "Extend by 200k");
    await shows("#figures", "/ 2");
    expect(await tapTwice("#controls", "Pause", "Resume")).toMatchObject({ wasTaken: false });
    expect((await api.json("/costly/goal")).body).toMatchObject({ status: "paused", budget: 210_000 });
    await tab("Messages");
    await button("#messages", "Extend by 200k").and(page.locator(":disabled")).waitFor();

    await go(`chat=${user.chat.id}`);
    await press("#need", "Plum");
    await until(() => model.seen("agent").at(-1)?.last.endsWith("Plum"));

    await page.clock.setSystemTime(Date.now() + 3 * 86_400_000);
    await go("chat=paused");
    await shows("#need", new RegExp(`Since ${DATE} \\(3 days ago\\)`));
    await tab("Messages");
    await shows(".message small", new RegExp(DATE));

    await press("header", "New goal");
    await page.getByLabel("Objective").fill("Something else");
    await page.getByLabel("Chat", { exact: true }).fill("paused");
    await press("#goal-dialog", "Start");
    await shows("#goal-question", /already has a goal, which is paused.*Go round/);
    await picture("replace");
    expect((await api.json("/paused/goal")).body.objective).toBe("Go round");
    await press("#goal-question", "Replace it");
    await shows("#banner h1", "Something else");
    expect([await overflow(), problems]).toEqual([0, []]);
  },
);
