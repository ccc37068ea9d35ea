import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { DESKTOP, PHONE, timeout, visit } from "../support/dashboard.ts";
import { repoScene } from "../support/forge/scene.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV, TOKEN } from "../support/web.ts";

const HEIGHT_ABOVE_KEYBOARD = 340;
const FILES = ["screenshot.png", "build.log"].map((name) => ({
  name,
  mimeType: "text/plain",
  buffer: Buffer.from(name),
}));

/** A phone's keyboard shrinks the visual viewport, and leaves the page's size as it is. */
function setKeyboard(page: Page, isUp: boolean) {
  return page.evaluate((height) => {
    Object.defineProperty(visualViewport, "height", { configurable: true, get: () => height || innerHeight });
    visualViewport?.dispatchEvent(new Event("resize"));
  }, Number(isUp) * HEIGHT_ABOVE_KEYBOARD);
}

/** The text of each match whose top or bottom is cut off, covered, or below the keyboard. */
function outOfView(page: Page, selector: string) {
  return page.locator(selector).evaluateAll((nodes) =>
    nodes.flatMap((node) => {
      const { top, bottom, left, width } = node.getBoundingClientRect();
      const isSeen = (y: number) =>
        y < Number(visualViewport?.height) && node.contains(document.elementFromPoint(left + width / 2, y));
      return isSeen(top + 2) && isSeen(bottom - 2) ? [] : node.textContent;
    }),
  );
}

test.skipIf(!CHROMIUM).each([
  ["a phone", PHONE, "light"],
  ["a desktop", DESKTOP, "dark"],
] as const)("the forms lose nothing and act only on their goal, on %s", { timeout }, async (_, device, scheme) => {
  const { bot, model, github } = await repoScene("telegram", { env: { ...HTTP_ENV, GOALPOST_WORKSPACE: undefined } });
  const api = await clientOf(bot);
  await api.post("a", "/goal Write the haiku");
  await api.reaches("a", "complete");
  const { page, problems, shows, press, picture } = await visit(`${api.url}/#token=${TOKEN}&chat=a`, device, scheme);
  const staysInView = async (name: string, selector: string) => {
    const wanted = `dialog[open] :is(${selector}, .actions)`;
    const sizes = device === PHONE ? [720, "keyboard", 664] : [device.viewport.height];
    for (const size of sizes) {
      if (typeof size === "number") await page.setViewportSize({ ...device.viewport, height: size });
      await setKeyboard(page, size === "keyboard");
      await picture(`${name}-${size}`);
      await expect.poll(() => outOfView(page, wanted), { message: `${name} at ${size}`, timeout }).toEqual([]);
    }
  };
  const loseAnswer = () => page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  const attach = (dialog: string) => page.locator(`${dialog} input[type=file]`).setInputFiles(FILES);

  await press("#controls", "Request changes");
  await page.getByLabel("What must change?").fill("Make it rhyme");
  await attach("#revision-dialog");
  await api.post("a", "/goal Count the sheep");
  const second = await api.reaches("a", "complete");
  await press("#revision-dialog", "Reopen the goal");
  await shows("#revision-error", /earlier goal "Write the haiku".*now "Count the sheep"/);
  await staysInView("revision", ".error p, .chip");
  expect(await page.getByLabel("What must change?").inputValue()).toBe("Make it rhyme");
  expect((await api.json("/a/goal")).body).toMatchObject({ status: "complete", revision: second.revision });
  await press("#revision-dialog", "Cancel");
  await shows("#banner h1", "Count the sheep");
  await press("#controls", "Request changes");
  expect(await page.getByLabel("What must change?").inputValue()).toBe("");
  await page.getByLabel("What must change?").fill("Count the goats too");
  model.always("agent", { hang: true });
  await press("#revision-dialog", "Reopen the goal");
  await api.reaches("a", "active");
  await api.post("a", "/goal next Shear them");
  await api.post("a", "/stop");
  const isUntouched = async () =>
    expect((await api.json("/a")).body).toMatchObject({
      goal: { id: second.id, status: "aborted" },
      queued: ["Shear them"],
      folder: "",
    });

  await press("header", "New goal");
  await page.getByLabel("Objective").fill("Fix the total");
  await page.getByLabel("Token budget").fill("lots");
  await page.getByLabel("Where it works").selectOption({ label: "A repository to clone…" });
  await page.locator("#goal-repository").fill("ada/shpo");
  await page.getByLabel("Chat", { exact: true }).fill("a");
  await attach("#goal-dialog");
  const replace = async () => {
    await press("#goal-dialog", "Start");
    await press("#goal-question", "Replace it");
  };
  await press("#goal-dialog", "Start");
  await shows("#goal-question", "drops 1 queued goal");
  await staysInView("question", "#goal-question :is(button, p), .chip");
  // A second try after a lost answer is a duplicate, and must still learn of the refusal.
  await loseAnswer();
  await press("#goal-question", "Replace it");
  await shows("#goal-error", /./);
  await press("#goal-dialog", "Start");
  await shows("#goal-error", "lots");
  await staysInView("budget", ".error p, .chip");
  await page.getByLabel("Token budget").fill("500k");
  await page.route("**/uploads", (route) => route.abort(), { times: 1 });
  await replace();
  await shows("#goal-error", /./);
  await isUntouched();
  await press("#goal-dialog", "Start");
  await shows("#goal-error", "Check the address");
  await picture("mistyped");
  await isUntouched();

  await page.locator("#goal-repository").fill("ada/shop");
  github.delay = () => new Promise(() => {});
  await replace();
  await shows("#goal-progress", "repository");
  await picture("cloning");
  await (device === PHONE ? press("#goal-dialog", "Cancel") : page.keyboard.press("Escape"));
  await press("header", "New goal");
  await page.getByLabel("Objective").fill("Fix the sum");
  await until(async () => (await api.json("/a")).body.commands === 0);
  await isUntouched();

  github.delay = undefined;
  await loseAnswer();
  await replace();
  await shows("#goal-error", /./);
  await api.reaches("a", "active");
  await press("#goal-dialog", "Cancel");
  await shows("#goal-error", "had started before Cancel");
  const { goal, folder, earlier } = (await api.json("/a")).body;
  expect([goal.objective, goal.budget, folder, earlier.length]).toEqual(["Fix the sum", 500_000, "shop", 2]);
  expect(problems).toEqual([]);
});
