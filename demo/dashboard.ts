import { once } from "node:events";
import { Bot } from "../test/support/bot.ts";
import { FakeModel } from "../test/support/fake-model.ts";
import { until } from "../test/support/until.ts";
import { PROJECTS, playNight } from "./night.ts";

/** Serves the dashboard after a scripted night's work. With a file's name, it saves the README's picture and ends. */
const [picture] = process.argv.slice(2);
const token = crypto.randomUUID();

async function takePicture(address: string, path: string): Promise<void> {
  const browser = await (await import("../test/support/browser.ts")).launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 1440 } });
    await page.goto(`${address}&chat=web:basket`);
    await page.locator("#gates .test").first().waitFor();
    await page.locator("#changes .file:last-of-type .added").first().waitFor();
    // A button is dimmed for a moment after it appears or moves.
    await until(async () => (await page.locator("[aria-disabled], [data-moved]").count()) === 0);
    await page.screenshot({ path, animations: "disabled" });
  } finally {
    await browser.close();
  }
}

const model = await FakeModel.start();
const bot = new Bot({ ...model.env, PORT: "0", GOALPOST_HTTP_TOKEN: token, GOALPOST_SANDBOX: "auto" });
try {
  bot.write(PROJECTS);
  bot.start();
  const url = await until(() => /are at (http:\/\/[\d.:]+)[\s\S]*Goalpost is running/.exec(bot.stderr)?.[1]);
  console.log("Playing a night's work. Only the model's replies are scripted.");
  await playNight(model, url, token);
  const address = `${url}/#token=${token}`;
  if (picture) await takePicture(address, picture);
  else {
    console.log(`Open ${address}\nThe script is over, so a goal that you resume gets no reply. Ctrl-C ends the demo.`);
    await Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  }
} finally {
  await Promise.all([bot.close(), model.close()]);
}
