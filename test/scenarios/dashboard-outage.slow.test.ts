import { expect, onTestFinished, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { PHONE, timeout, visit } from "../support/dashboard.ts";
import { until } from "../support/until.ts";
import { TOKEN, webScene } from "../support/web.ts";

test.skipIf(!CHROMIUM)("the page says what is wrong, and recovers without repeating itself", { timeout }, async () => {
  const { api, model, bot, start } = await webScene({}, { processes: 2 });
  const { page, problems, shows, press, go, picture } = await visit(api.url, PHONE, "light");
  const signIn = async (token: string) => {
    await page.getByLabel("Token", { exact: true }).fill(token);
    await press("#sign-in", "Sign in");
  };
  await signIn("wrong");
  await shows("#sign-in-error", "does not accept");
  await signIn(`“${TOKEN}”`);
  await shows("#sign-in-error", "Copy it again");
  await signIn(`\u200b${TOKEN}\u2060\u00a0`);
  await shows("#no-goals", "No goals yet");

  const asked: string[] = [];
  page.on("request", (request) => asked.push(request.url()));
  const polls = () => asked.filter((url) => url.includes("api/chats")).length;
  await go("chat=telegram:404");
  await shows("#banner", "There is no chat telegram:404");
  await picture("unknown");
  await until(() => polls() >= 3);
  expect(asked.filter((url) => url.includes("telegram"))).toHaveLength(2);

  await go("chat=new");
  await shows("#banner", "A message here begins it");
  const reply = page.getByLabel("Message", { exact: true });
  // The message arrives, but its answer is lost, and the page hears nothing of it either.
  await page.route("**/events", (route) => route.abort());
  await page.reload();
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  model.script("agent", "Hello to you.");
  await reply.fill("Hello");
  await press("#reply-form", "Send");
  await shows("#reply-error", "will not run twice");
  await press("#reply-form", "Send");
  await until(async () => (await reply.inputValue()) === "");
  await page.unroute("**/events");
  await shows(".message", "Hello to you.");
  expect([await page.locator(".from-user").count(), model.seen("agent").length]).toEqual([1, 1]);

  onTestFinished(() => void bot.process?.kill("SIGCONT"));
  bot.process?.kill("SIGSTOP");
  await shows("#outage", "does not answer");
  await picture("frozen");
  bot.process?.kill("SIGCONT");
  await shows("#connection", "Live");

  await bot.stop();
  await shows("#connection", "Reconnecting");
  await reply.fill("Thank you");
  await press("#reply-form", "Send");
  await shows("#reply-error", "cannot be reached");
  await press("header", "New goal");
  await page.getByLabel("Objective").fill("Carry on");
  await press("#goal-dialog", "Start");
  await shows("#goal-error", "cannot be reached");
  await press("#goal-dialog", "Cancel");

  await start({ PORT: new URL(api.url).port });
  await shows("#connection", "Live");
  await expect.poll(() => page.locator("body").innerText(), { timeout }).not.toContain("cannot be reached");
  model.script("agent", "You are welcome.").always("agent", { hang: true });
  await press("#reply-form", "Send");
  await shows(".message", "You are welcome.");
  expect(await page.locator(".message").count()).toBe(4);

  await press("header", "New goal");
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press("#goal-dialog", "Start");
  await shows("#goal-error", "will not run twice");
  await press("#goal-dialog", "Start");
  await shows("#banner h1", "Carry on");
  await shows("#figures", "Turn");
  await page.locator(".from-user", { hasText: "Carry on" }).first().waitFor({ state: "attached" });
  expect([await page.locator(".from-user").count(), problems]).toEqual([1, []]);
});
