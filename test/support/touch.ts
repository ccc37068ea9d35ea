import type { Locator, Page } from "playwright-core";
import { until } from "./until.ts";

type Point = { x: number; y: number };

/** Scrolls to a button, and waits as a user would until it is no longer dimmed. Resolves to its middle. */
export async function aimAt(button: Locator): Promise<Point> {
  await button.hover();
  await button.evaluate(() => new Promise((resolve) => requestAnimationFrame(resolve)));
  await button.and(button.page().locator(":not([data-moved], [aria-disabled])")).waitFor();
  return middleOf(button);
}

/** Clicks a button. If the page moves it at the last moment and so ignores the click, aims again. */
export async function pressSettled(button: Locator): Promise<void> {
  const clicks = await button.page().evaluateHandle(() => {
    const seen = { isTaken: false };
    document.addEventListener("click", () => (seen.isTaken = true), { capture: true, once: true });
    return seen;
  });
  while (!(await clicks.evaluate(({ isTaken }) => isTaken))) {
    await aimAt(button);
    await button.click();
  }
}

export async function middleOf(target: Locator): Promise<Point> {
  const box = await until(() => target.boundingBox());
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

/** A finger on Chromium's touch screen. A tap carries its own time, so a slow machine cannot stretch a double tap. */
export async function fingerOn(page: Page) {
  const session = await page.context().newCDPSession(page);
  const touch = (type: "touchStart" | "touchMove" | "touchEnd", touchPoints: Point[], at = Date.now()) =>
    session.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: at / 1000 });
  return {
    async tap(point: Point, at = Date.now()) {
      await touch("touchStart", [point], at);
      await touch("touchEnd", [], at + 30);
    },
    /** The finger rests before it lifts, so the page does not glide on. */
    async drag({ x, y }: Point, distance: number) {
      const at = Date.now() - 1000;
      await touch("touchStart", [{ x, y }], at);
      for (const step of [1, 2, 3, 4]) await touch("touchMove", [{ x, y: y + (distance * step) / 4 }], at + step * 50);
      await touch("touchEnd", [], at + 1000);
    },
  };
}
