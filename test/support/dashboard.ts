import { onTestFinished } from "vitest";
import { launchBrowser } from "./browser.ts";
import { pressSettled } from "./touch.ts";

export const PHONE = { viewport: { width: 390, height: 664 }, hasTouch: true, isMobile: true };
export const DESKTOP = { viewport: { width: 1360, height: 850 } };
/** A busy machine takes a while over a page. */
export const timeout = 240_000;
/** If this names a folder, a run leaves pictures there for a person to look at. */
const PICTURES = process.env.DASHBOARD_PICTURES;

/** Opens the dashboard. `problems` collects console errors, dialogs and requests to anywhere but the gateway. */
export async function visit(url: string, device: typeof DESKTOP, colorScheme: "light" | "dark") {
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ ...device, colorScheme, locale: "en-US" });
  const problems: string[] = [];
  // The browser also reports every answer that is not a success, and the page expects some of those.
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) problems.push(message.text());
  });
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(url).origin || problems.push(request.url()),
  );
  await page.goto(url);

  const shows = (selector: string, hasText: string | RegExp) => page.locator(selector, { hasText }).first().waitFor();
  const button = (area: string, name: string) => page.locator(area).getByRole("button", { name }).last();
  const press = (area: string, name: string) => pressSettled(button(area, name));
  /** A wide screen shows the messages without a tab. */
  const tab = async (name: string) => {
    if (name !== "Messages" || device === PHONE) await page.locator("#tabs").getByRole("link", { name }).click();
  };
  const go = (fragment: string) => page.goto(`${new URL(url).origin}/#${fragment}`);
  const focused = () => page.locator(":focus").innerText();
  const overflow = () => page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth");
  const picture = async (name: string) => {
    if (PICTURES) await page.screenshot({ path: `${PICTURES}/${name}-${device.viewport.width}.png` });
  };
  return { page, problems, shows, button, press, tab, go, focused, overflow, picture };
}
