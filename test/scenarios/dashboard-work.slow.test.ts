import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { DESKTOP, PHONE, timeout, visit } from "../support/dashboard.ts";
import { approving, verdict } from "../support/fake-model.ts";
import { shell } from "../support/loop.ts";
import { held } from "../support/scene.ts";
import { until } from "../support/until.ts";
import { TOKEN, webScene } from "../support/web.ts";

const LONG = "seq -f 'line %g of a long file, which has some more words in it' 30000";
const commands = (from: number, count: number) => ({
  calls: Array.from({ length: count }, (_, at) => ({
    name: "shell",
    args: { command: `echo what command number ${from + at} printed` },
  })),
});

test.skipIf(!CHROMIUM)(
  "nothing of a turn is left out in silence, and an old receipt says so",
  { timeout },
  async () => {
    const { api, model } = await webScene();
    model.script("agent", shell("seq 100 > old.txt; seq 500 600 > index; pwd"), "Made them.");
    model.script("judge", verdict("continue", "More"));
    const big = `${LONG} > a-long.txt; echo b > b.txt; mv old.txt 'new name.txt'; echo 101 >> 'new name.txt'
mv index moved; mkdir index; mv moved index/z; echo inner > index/a`;
    model.script("agent", shell(big), commands(1, 30), commands(31, 30), commands(61, 10), "Ran them.");
    // The largest turn is labelled above its bar, and only every other one below it.
    const tokens = [1000, 5200, 5600, 2800, 700, 1400, 4200];
    for (const input of tokens)
      model.script("agent", { ...shell(`echo ${input} > b.txt`), usage: { input, output: 0 } }, "On.");
    model.script("judge", ...tokens.map((left) => verdict("continue", `${left} to go`)));
    model.always("judge", approving("all is there"));
    await api.post("work", "/goal Make files");
    const { proof } = await api.reaches("work", "complete");

    const { page, problems, shows, press, tab, overflow, picture } = await visit(
      `${api.url}/#token=${TOKEN}&chat=work`,
      PHONE,
      "light",
    );
    await tab("Turns");
    await page.locator(".turn > summary", { hasText: "Turn 2" }).click();
    const turn = page.locator(".turn[open]");
    await expect.poll(() => turn.locator(".calls > .step").count(), { timeout }).toBe(71);
    await turn.getByText("what this turn changed").click();
    await shows(".turn .total", "5 files");
    expect(await turn.locator(".path").allInnerTexts()).toEqual([
      "a-long.txt",
      "b.txt",
      "index/a",
      "index → index/z",
      "old.txt → new name.txt",
    ]);
    await shows(".turn [data-path='new name.txt'] .added", "+101");
    await shows(".turn [data-path='index/z']", "Its contents are the same.");
    await turn.locator(".file summary", { hasText: "a-long.txt" }).click();
    await shows(".turn .file", "Only its first MiB is shown.");
    await picture("turn-diff");
    for (const name of ["Download all of it", "Download"]) {
      const button = turn.getByRole("button", { name, exact: true });
      const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
      const patch = readFileSync(await download.path(), "utf8");
      expect([patch.includes("+line 30000 of"), patch.includes("rename to new name.txt")]).toEqual([
        true,
        name === "Download",
      ]);
    }

    const { turns } = (await api.json("/work/trace")).body;
    const bars = await page
      .locator(".bar i")
      .evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().toJSON()));
    const most = Math.max(...turns.map((each) => each.tokens));
    const tallest = Math.max(...bars.map(({ height }) => height));
    expect(bars).toHaveLength(9);
    expect(new Set(bars.map(({ bottom }) => Math.round(bottom))).size).toBe(1);
    for (const [at, { height }] of bars.entries())
      expect(height).toBeCloseTo(Math.max(1, (turns[at].tokens / most) * tallest), 0);
    await page.locator("#chart").scrollIntoViewIfNeeded();
    await picture("chart");

    await tab("Review");
    await shows("#changes .total", "5 files");
    expect(await page.locator("#grade").innerText()).not.toContain("when it was checked");
    writeFileSync(join(proof.folder, "mine.txt"), "an edit by hand\n");
    await page.evaluate("dispatchEvent(new Event('focus'))");
    await shows("#grade", /when it was checked.*not of the folder as it is now.*: mine\.txt\./);
    await picture("stale");
    await press("#changes", "Open all");
    await shows("#changes .added", "+4200");
    expect([await overflow(), problems]).toEqual([0, []]);
  },
);

test.skipIf(!CHROMIUM).for([PHONE, DESKTOP])(
  "a diff keeps the reader's place while it changes",
  { timeout },
  async (device) => {
    const { api, model } = await webScene();
    const [above, within] = [
      held(shell("seq 30 > a.txt; seq 5 > b.txt")),
      held(
        shell("{ seq -f 'new line %g, long enough to wrap on the screen of a phone' 400; cat m.txt; } > t; mv t m.txt"),
      ),
    ];
    model.script("agent", shell("seq -f 'line %g' 900 > m.txt"), "Began.", above.step, "More.", within.step, "More.");
    // The second verdict makes a card above the diff taller.
    model.script("judge", verdict("continue", "More"));
    model.always("agent", { hang: true }).always("judge", verdict("continue", "Much is still missing. ".repeat(12)));
    await api.post("read", "/goal Make files");
    const { page, problems, shows, press, tab } = await visit(`${api.url}/#token=${TOKEN}&chat=read`, device, "dark");
    // Safari has no scroll anchoring to rely on.
    await page.evaluate("document.documentElement.style.overflowAnchor = 'none'");
    await tab("Review");
    await press("[data-path='m.txt']", "Show 300 more");
    await page.locator(".lines", { hasText: "+line 450" }).scrollIntoViewIfNeeded();
    const line = page.locator("[data-number]", { hasText: /^\+line 450$/ });
    await line.evaluate((node) => node.scrollIntoView({ block: "center" }));
    const place = async () => Math.round((await line.boundingBox())?.y ?? Number.NaN);
    const before = await place();

    above.release();
    await shows("#changes .total", "3 files");
    await shows("#grade", "Much is still missing");
    expect(Math.abs((await place()) - before)).toBeLessThan(3);
    within.release();
    await until(async () => (await line.getAttribute("data-number")) === "850");
    expect(Math.abs((await place()) - before)).toBeLessThan(3);
    expect(problems).toEqual([]);
  },
);
