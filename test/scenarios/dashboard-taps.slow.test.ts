import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { DESKTOP, PHONE, timeout, visit } from "../support/dashboard.ts";
import { call } from "../support/fake-model.ts";
import { shell } from "../support/loop.ts";
import { planOf } from "../support/plan.ts";
import { aimAt, fingerOn, middleOf } from "../support/touch.ts";
import { until } from "../support/until.ts";
import { TOKEN, webScene } from "../support/web.ts";

/** Long enough that the banner's buttons can be scrolled to the height of those in Messages. */
const COLUMNS = Array.from({ length: 10 }, (_, index) => `- Column ${index} has no backup`).join("\n");
const QUESTION = `Delete the **old** table \`users_v1\`?\n\n${COLUMNS}`;
const ask = () => call("ask_user", { question: QUESTION, options: ["Yes, **delete** it", "No, keep `users_v1`"] });

/** The labels of the buttons that clicks have landed on since the last call, and whether the page let each through. */
async function watchClicks(page: Page) {
  const clicks = await page.evaluateHandle(() => {
    const seen: { on: string; isTaken: boolean }[] = [];
    const note = ({ target }: Event) =>
      seen.push({ on: (target as Element).closest("a, button")?.textContent ?? "", isTaken: false });
    addEventListener("click", note, true);
    document.addEventListener("click", () => Object.assign(seen.at(-1) ?? {}, { isTaken: true }), true);
    return seen;
  });
  return async (count: number) => {
    await until(() => clicks.evaluate((seen, least) => seen.length >= least, count));
    return clicks.evaluate((seen) => seen.splice(0));
  };
}

test.skipIf(!CHROMIUM)("no tap acts on a button that came under the finger", { timeout }, async () => {
  const { api, model } = await webScene({ GOALPOST_APPROVALS: "always" });
  model.script("agent", ask());
  await api.post("asks", "/goal Tidy the schema");
  await api.reaches("asks", "blocked");
  model.script("agent", planOf(2));
  await api.post("plans", "/plan Move it");
  await api.reaches("plans", "blocked");
  model.script("agent", shell("git push origin main")).always("agent", { hang: true });
  await api.post("pushes", "/goal Publish it");
  await until(async () => (await api.json("/pushes")).body.need);

  const { page, problems, shows, button, go, picture } = await visit(`${api.url}/#token=${TOKEN}`, PHONE, "dark");
  const [finger, clicks] = [await fingerOn(page), await watchClicks(page)];
  const scrollTo = (top: number) => page.evaluate((y) => window.scrollTo(0, y), top);

  /** Scrolls the page to where a tap on `target` brings `victim` under the finger, and taps there twice. */
  async function tapTwice(target: Locator, victim: Locator) {
    await target.evaluate((node: HTMLElement) => node.click());
    const { x, y } = await middleOf(victim);
    await scrollTo(0);
    await scrollTo((await middleOf(target)).y - y);
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await until(async () => (await page.locator("[data-moved], [aria-disabled]").count()) === 0);
    await clicks(1);
    const [box, victimBox] = [await target.boundingBox(), await victim.boundingBox()];
    const point = { x: Math.max(x, (box?.x ?? 0) + 5), y };
    expect(point.x).toBeLessThan((victimBox?.x ?? 0) + (victimBox?.width ?? 0));
    const at = Date.now();
    await finger.tap(point, at);
    const [first] = await clicks(1);
    await finger.tap(point, at + 180);
    return [first, ...(await clicks(1))];
  }

  await go("chat=plans");
  await shows("#need", /proposes a plan.*Move part 2.*Start.*Ask for a change/s);
  await shows("#banner .badge", "plan proposed");
  expect(await page.locator("#banner").getByRole("button", { name: "Start" }).count()).toBe(1);
  await picture("plan");

  await go("chat=asks");
  await shows("#need strong", "old");
  await picture("question");
  expect(await tapTwice(button("#need", "Write an answer"), button("#messages", "Yes"))).toEqual([
    { on: "Write an answer", isTaken: true },
    { on: "Yes, delete it", isTaken: false },
  ]);
  await shows(".message li", "has no backup");
  await picture("question-in-messages");

  await go("chat=pushes");
  const messagesTab = page.locator("#tabs a", { hasText: "Messages" });
  expect(await tapTwice(messagesTab, button("#messages", "Deny"))).toEqual([
    { on: "Messages", isTaken: true },
    { on: "Deny", isTaken: false },
  ]);

  const allow = button("#need", "Allow for this goal");
  const ignored = [{ on: "Allow for this goal", isTaken: false }];
  /** The finger is on its way while `move` happens. */
  async function tapAfter(move: () => Promise<unknown>) {
    await aimAt(allow);
    const at = Date.now();
    await move();
    await finger.tap(await middleOf(allow), at + 180);
    return clicks(1);
  }
  await scrollTo(0);
  const glide = () =>
    page.evaluate(() => {
      scrollBy({ top: 80, behavior: "smooth" });
      return new Promise((resolve) => addEventListener("scrollend", resolve, { once: true }));
    });
  expect(await tapAfter(glide)).toEqual(ignored);
  const dialog = page.locator("#revision-dialog");
  const uncover = async () => {
    await dialog.evaluate((node: HTMLDialogElement) => node.showModal());
    await page.keyboard.press("Escape");
  };
  expect(await tapAfter(uncover)).toEqual(ignored);
  const closeKeyboard = async () => {
    await page.setViewportSize({ width: 390, height: 150 });
    await page.waitForFunction("innerHeight === 150");
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await page.setViewportSize(PHONE.viewport);
  };
  expect(await tapAfter(closeKeyboard)).toEqual(ignored);

  // The page's clock stands still, so the tap follows the swipe at once on any machine.
  const start = await aimAt(allow);
  await page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });
  await finger.drag({ x: 200, y: 500 }, -100);
  await until(async () => (await middleOf(allow)).y < start.y - 50);
  expect(await allow.getAttribute("data-moved")).toBeNull();
  await finger.tap(await middleOf(allow));
  expect(await clicks(1)).toEqual([{ on: "Allow for this goal", isTaken: true }]);
  await shows(".from-user", "Pressed Allow for this goal");
  expect(problems).toEqual([]);
});

test.skipIf(!CHROMIUM)("errors end with their cause, and a draft lasts until it is sent", { timeout }, async () => {
  const { api, model } = await webScene({ GOALPOST_APPROVALS: "always" });
  model.script("agent", shell("echo one"), shell("echo two"), ask()).always("agent", { hang: true });
  await api.post("asks", "/goal Tidy the schema");
  const address = `${api.url}/#token=${TOKEN}&chat=asks`;
  const { page, problems, shows, button, press, go, picture } = await visit(address, DESKTOP, "light");
  const ends = (selector: string) => page.locator(selector).waitFor({ state: "hidden" });
  const lose = () => page.route("**/messages", (route) => route.abort(), { times: 1 });
  const reply = page.getByLabel("Message", { exact: true });

  await lose();
  await press("#need", "Allow once");
  await shows("#control-error", "will not run twice");
  await api.post("asks", "/approve");
  await shows("#need pre", "echo two");
  expect(await page.locator("#control-error").innerText()).toBe("");

  // A key press aims at the button that has the focus, so it counts even though the page has just moved.
  await lose();
  await aimAt(button("#messages", "Deny"));
  await page.locator("#messages").evaluate((list) => list.style.setProperty("padding-left", "2rem"));
  await button("#messages", "Deny").press("Enter");
  await shows("#reply-error", "will not run twice");
  await press("#need", "Deny");
  await shows(".from-user", "Pressed Deny");
  await shows("#need code", "users_v1");
  await ends("#reply-error");
  await picture("question");

  await lose();
  await reply.fill("Keep");
  await reply.press("Enter");
  await shows("#reply-error", "will not run twice");
  await reply.fill("Keep it\nfor now");
  await ends("#reply-error");
  const file = { name: "rows.csv", mimeType: "text/csv", buffer: Buffer.from("id") };
  await page.locator("#reply-form [type=file]").setInputFiles(file);
  await go("chat=other");
  await shows("#banner", "A message here begins it");
  await reply.fill("Something else");
  await page.goto("about:blank");
  await go("chat=asks");
  await shows("#reply-error", "Attach again: rows.csv");
  expect(await reply.inputValue()).toBe("Keep it\nfor now");

  // The reply arrives, but the page is reloaded before its answer does.
  await page.route("**/messages", (route) => void route.fetch(), { times: 1 });
  await reply.press("Enter");
  await shows(".from-user", "for now");
  await page.reload();
  await shows(".from-user", "for now");
  expect(await reply.inputValue()).toBe("");

  await reply.fill("/goal extend lots");
  await reply.press("Enter");
  await shows("#reply-error", /./);
  await press("#controls", "Pause");
  await ends("#reply-error");

  await go("chat=other");
  await shows("#banner", "A message here begins it");
  expect(await reply.inputValue()).toBe("Something else");
  await press("#list", "Sign out");
  expect(await page.evaluate("localStorage.length")).toBe(0);
  await go(`token=${TOKEN}&chat=other`);
  await shows("#banner", "A message here begins it");
  expect([await reply.inputValue(), problems]).toEqual(["", []]);
});
