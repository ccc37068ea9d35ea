import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { createDiscordAdapter } from "../../src/adapters/discord/index.ts";
import { createTelegramAdapter } from "../../src/adapters/telegram/index.ts";
import { createLog } from "../../src/util/log.ts";
import { randomId } from "../../src/util/text.ts";
import { FakeDiscord } from "../support/fake-discord.ts";
import { FakeTelegram } from "../support/fake-telegram.ts";

const options = { log: createLog("silent", (text) => text), pacing: false };
const settings = (token, apiRoot) => ({ token, apiRoot, allowedUsers: [], allowedRoles: [] });
const [telegram, discord] = await Promise.all([FakeTelegram.start(), FakeDiscord.start()]);

/** Each `W` becomes a numbered word, so that a lost one can be named. */
const PIECES = [
  ..."WWWWWW*_`\\[()<>#|!😀 \t\n\n",
  ...["**", "__", "~~", "\n\n", "\n> ", "\n- ", "\n  - ", "\n7. ", "\n- [x] ", "\n## ", "\n```\n", "\n```ts\n", "] "],
  ...["**W `W` _W_**", "[W](https://example.com)", "[W](W 'W')", "https://example.com/W", "<b>W</b>", "\n[W]: W\n"],
  ...["\n\n|W|W|\n|-|-|\n|W|W|\n", "|W|W|W|\n", `|W|${"wide ".repeat(9)}|\n`, "👨‍👩‍👧‍👦", "é".repeat(300)],
];
const anyMarkdown = fc
  .tuple(fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: "max" }), fc.constantFrom(1, 1, 1, 10, 40))
  .map(([pieces, times]) => {
    let words = 0;
    return pieces
      .join("")
      .repeat(times)
      .replaceAll("W", () => `w${words++}z`);
  });

describe.each([
  { fake: telegram, adapter: createTelegramAdapter(settings(telegram.token, telegram.apiRoot), options) },
  { fake: discord, adapter: createDiscordAdapter(settings(discord.token, discord.env.DISCORD_API_ROOT), options) },
])("Markdown sent to $fake.name", ({ fake, adapter }) => {
  afterAll(async () => {
    await adapter.stop();
    await fake.close();
  });

  async function deliver(markdown) {
    const chat = fake.openChat();
    for (const step of adapter.prepare(chat.id, { id: randomId(), markdown, loud: false })) await step();
    expect(fake.violations).toEqual([]);
    return chat.messages;
  }

  test("is accepted whatever it holds, and loses no word", async () => {
    await fc.assert(
      fc.asyncProperty(anyMarkdown, async (markdown) => {
        // Without separators, since a long run with no space in it is cut inside a word.
        const read = (await deliver(markdown)).map(({ text }) => text).join("");
        expect((markdown.match(/w\d+z/g) ?? []).filter((word) => !read.includes(word))).toEqual([]);
      }),
      { seed: 7, numRuns: 100 },
    );
  }, 30_000);

  test("arrives once and in order at 12,000 characters, with the code still code", async () => {
    const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
    const prose = lines(100, (index) => `Step ${index}: Map<K,V> in my_pkg/__init__.py 👩‍💻`);
    const program = lines(220, (index) => `const a_${index} = b * c * __d__; // 🎉`);
    const markdown = `${prose}\n\`\`\`ts\n${program}\n\`\`\`\nThe end.`;
    expect(markdown.length).toBeGreaterThan(12_000);

    const messages = await deliver(markdown);
    expect(messages.map(({ text }) => text).join("\n")).toBe(`${prose}\n${program}\nThe end.`);
    const blocks = messages
      .filter(({ text }) => text.includes("const"))
      .map(({ text, content, entities: [block] = [] }) =>
        block?.type === "pre"
          ? text.slice(block.offset, block.offset + block.length)
          : /```ts\n(.*)\n```/s.exec(content)?.[1],
      );
    expect(blocks.length).toBeGreaterThan(1);
    expect(blocks.join("\n")).toBe(program);
  });
});
