import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { DESKTOP, PHONE, timeout, visit } from "../support/dashboard.ts";
import { call, verdict } from "../support/fake-model.ts";
import { held } from "../support/scene.ts";
import { until } from "../support/until.ts";
import { TOKEN, webScene } from "../support/web.ts";

const MARKUP = "<img src=x onerror=alert(1)><b id=injected>bold</b>";
const LONG_WORD = "w".repeat(200);
const MARKDOWN = `See ${MARKUP} and __init__.py, [this](javascript:alert(1)) and ![that](http://127.0.0.1:9/a.png)

| File | Lines |
|---|--:|
| ${LONG_WORD} | 12 |

> Quoted **boldly**

1. Run it:
   \`\`\`sh
   make && echo "<done>"
   \`\`\`
2. Look`;

test.skipIf(!CHROMIUM)("a goal is started, followed and steered, on a phone and at a desk", { timeout }, async () => {
  const { api, model } = await webScene();
  model.always("agent", { hang: true });
  for (const [device, scheme] of [
    [PHONE, "dark"],
    [DESKTOP, "light"],
  ] as const) {
    const second = held(call("shell", { command: "touch done" }));
    model.script("agent", call("shell", { command: `echo '${MARKUP} ${LONG_WORD}' | tee page.html` }), MARKDOWN);
    model.script("agent", second.step, "Made it.", call("shell", { command: "echo half > half.txt; sleep 600" }));
    model.script("judge", verdict("continue", `Still missing: ${MARKUP}`));
    const dashboard = await visit(`${api.url}/#token=${TOKEN}`, device, scheme);
    const { page, problems, shows, press, tab, focused, overflow, picture } = dashboard;
    await shows("#filters", "All");
    expect(page.url()).not.toContain("token");

    await press("header", "New goal");
    await page.getByLabel("Objective").fill(`Write ${MARKUP} ${LONG_WORD}`);
    await page.getByLabel("Gate:").fill("ls done");
    await page.getByLabel("Token budget").fill("500k");
    await page.getByLabel("Chat", { exact: true }).fill(scheme);
    await press("#goal-dialog", "Start");
    await shows("#banner h1", `Write ${MARKUP}`);
    await shows("#figures", "/ 500k");

    await shows(".turn", "gate failed");
    // Until the next turn has begun, the first may be listed both as running and as ended.
    await shows(".turn > summary", "Turn 2");
    for (const hasText of ["Turn 1", "tee page.html", "what this turn changed", /exit \d/]) {
      await page.locator("summary", { hasText }).click();
    }
    await shows(".step pre", "No such file");
    await shows(".diff .added", `+${MARKUP}`);
    await tab("Messages");
    await shows(".message td.align-right", "12");
    await shows(".message blockquote strong", "boldly");
    await shows(".message ol li pre", /^make && echo "<done>"$/);
    await shows(".message p", `See ${MARKUP} and __init__.py, this and that`);
    expect(await page.locator("#injected, #app img, [href^=javascript]").count()).toBe(0);
    await picture("markdown");

    await page.getByLabel("Message", { exact: true }).fill("half a thought");
    second.release();
    await shows(".message", `Still missing: ${MARKUP}`);
    expect(await page.locator(":focus").inputValue()).toBe("half a thought");
    expect(await overflow()).toBe(0);
    await tab("Turns");
    await shows(".turn summary", `Still missing: ${MARKUP}`);
    await expect.poll(() => page.locator("details[open]", { hasNotText: "running" }).count(), { timeout }).toBe(5);
    await expect.poll(() => page.getByRole("button", { name: /^Turn \d: .* tokens/ }).count(), { timeout }).toBe(2);

    // A stopped turn keeps what it wrote, and leaves its number to the next.
    await shows("#status", "sleep 600");
    await tab("Review");
    await shows("#changes .added", "+half");
    await tab("Turns");
    await press("#controls", "Stop");
    const stopped = page.locator(".turn", { has: page.getByText("Unfinished", { exact: true }) });
    await stopped.locator("> summary", { hasText: "stopped" }).click();
    await stopped.getByText("what this turn changed").click();
    await shows(".turn .added", "+half");
    await shows(".turn:has-text('stopped') .step", "sleep 600");
    const asked = model.seen("agent").length;
    await press("#controls", "Resume");
    // A request that came later would take the next goal's script.
    await until(() => model.seen("agent").length > asked);
    await shows(".turn", "running");
    const titles = () => page.locator(".turn > summary strong").allInnerTexts();
    await expect.poll(titles, { timeout }).toEqual(["Turn 3", "Unfinished", "Turn 2", "Turn 1"]);
    await shows("#figures", /^Turn3 1 of 100 since resuming/);
    expect(await focused()).toBe("Pause");
    await picture("turns");
    expect(await overflow()).toBe(0);

    await press("#controls", "Pause");
    await shows("#banner .badge", "paused");
    await page.getByRole("link", { name: "Goalpost" }).click();
    await shows("#goals a", "paused");
    await shows("#filters", "Needs you 0");
    expect([await overflow(), problems]).toEqual([0, []]);
  }
});
