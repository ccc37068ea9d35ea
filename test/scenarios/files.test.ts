import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, type Seen, verdict } from "../support/fake-model.ts";
import { attached, CHAT_APPS, PNG } from "../support/phone.ts";
import { scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

const filesIn = ({ last }: Seen) => [...last.matchAll(/Attached file: ([^\]\n]+)/g)].map(([, path]) => path);

const CONTRACT = "Port the café\nverify: it opens\ngate: npm test\nbudget: 500k\n";
const SAVED_AS = {
  "bom.txt": `\ufeff${CONTRACT.replaceAll("\n", "\r\n")}`,
  "little.TXT": Buffer.from(`\ufeff${CONTRACT}`, "utf16le"),
  "big.txt": Buffer.from(`\ufeff${CONTRACT}`, "utf16le").swap16(),
  "ansi.txt": Buffer.from(CONTRACT, "latin1"),
  "styled.md": "\nPort the café\n\n- **Verify:** it opens\n\n* __GATE__: `npm test`\n\n\n• Budget: 500K\n",
  "command.md": `/goal ${CONTRACT}`,
  "budget.md": "\ufeff/goal:500k Port the café\r\nverify: it opens\r\ngate: npm test",
};

describe.each(CHAT_APPS)("on %s", (platform) => {
  test("a photo captioned /goal is named in every turn, and read as an image", async () => {
    const { user, model } = await scene(platform);
    model.script("agent", (seen) => call("read_file", { path: filesIn(seen)[0] }), "Seen.", "Done.");
    model.script("judge", verdict("continue", "not yet"));
    await user.asks("/goal Match this mockup", "✓ Goal achieved", attached("mockup.png", PNG, "photo"));
    const [first, second, nextTurn] = model.seen("agent");
    expect(filesIn(first)).toHaveLength(1);
    expect(filesIn(nextTurn)).toEqual(filesIn(first));
    expect(second.images).toEqual([`data:image/png;base64,${PNG.toString("base64")}`]);
  });

  test("files are saved under safe names, voice is echoed, and a file too large gets a reason", async () => {
    const { user, model, bot } = await scene(platform);
    await user.asks("Read this", "OK", attached("../../.my $(notes).csv", "one"));
    await user.asks("And this", "OK", attached("../../.my $(notes).csv", "two"));
    const paths = model.requests.flatMap(filesIn);
    expect(basename(paths[0])).toBe("my_notes_.csv");
    expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(["one", "two"]);
    expect(readdirSync(dirname(paths[0]))).toHaveLength(2);
    expect(readdirSync(bot.workspace)).toEqual([]);

    model.transcript = "/stop the *noise*";
    expect(await user.asks("", "", attached("note.ogg", "sound", "voice"))).toBe("🎙 /stop the *noise*");
    await user.hears("OK");
    expect(model.requests[2].last).toBe("/stop the *noise*");

    const huge = attached("huge.zip", Buffer.alloc(21 * 1024 * 1024));
    expect(await user.asks("Unpack", "", huge)).toContain("huge.zip is over the limit of 20 MB");
    expect(await user.asks("/goal Unpack it", "", huge)).toContain("huge.zip is over the limit of 20 MB");
    expect(await user.asks("/goal status")).toContain("There is no goal");
    expect(model.requests).toHaveLength(3);
  });

  test("a voice note sent with a typed objective is added to it", async () => {
    const { user, model } = await scene(platform);
    model.transcript = "and keep the API";
    model.script("agent", { hang: true });
    await user.asks("/goal Port it --turns 7", "(7-turn budget)", attached("note.ogg", "sound", "voice"));
    await until(() => model.requests.length);
    expect(await user.asks("/goal log", "Goal:")).toContain("This chat has used 35 tokens in all.");
    expect(model.requests[0].last).toContain("Objective: Port it\n\nand keep the API\n</goal>");
  });

  test("a contract file gives the same goal however it was saved", async () => {
    const { user, model } = await scene(platform);
    model.always("agent", { hang: true });
    const typed = await user.asks(`/goal ${CONTRACT}`);
    expect(typed).toMatch(/Port the café.*it opens.*npm test.*500k/s);
    for (const [name, content] of Object.entries(SAVED_AS)) {
      await user.asks("/goal clear", "cleared");
      expect(await user.asks("/goal", "", attached(name, content)), name).toBe(typed);
    }
    await user.asks("/goal clear", "cleared");
    expect(await user.asks("/goal", "", attached("a.md", "/goal:lots Do it"))).toContain("lots");
    expect(await user.asks("/goal", "", attached("a.md", "word ".repeat(4000)))).toContain("a.md is over");
    expect(await user.asks("/goal status")).toContain("There is no goal");
  });

  test("a contract file with a caption is an attachment, and its gates are said not to hold", async () => {
    const { user } = await scene(platform);
    await user.asks("/goal please do this", "are not in force", attached("goal.md", CONTRACT));
    await user.hears("✓ Goal achieved");
    await user.asks("/goal Follow these", "✓ Goal achieved", attached("notes.md", "Only prose."));
    expect(user.messages().filter(({ text }) => text.includes("not in force"))).toHaveLength(1);
  });

  test("send_file and /file deliver from the workspace only", async () => {
    const { user, model, bot } = await scene(platform, { files: { "my notes.txt": "hello", empty: "", "src/a": "a" } });
    writeFileSync(join(bot.workspace, "shot.png"), PNG);
    writeFileSync(join(bot.root, "private.txt"), "private");
    symlinkSync(join(bot.root, "private.txt"), join(bot.workspace, "link.txt"));
    model.script("agent", call("send_file", { path: "shot.png", caption: "The page" }));
    model.script("agent", call("send_file", { path: "../private.txt" }), "Sent.");
    await user.says("Show me");
    expect(await user.hears("The page")).toMatchObject({ file: { name: "shot.png", bytes: PNG }, loud: false });
    await user.hears("Sent.");
    expect(model.requests[2].last).toContain("outside the workspace");

    await user.says("/file “my notes.txt”");
    expect(`${(await user.hears("my notes.txt")).file.bytes}`).toBe("hello");
    for (const path of ["../private.txt", "link.txt", join(bot.root, "private.txt")]) {
      expect(await user.asks(`/file ${path}`)).toContain("outside the workspace");
    }
    expect(await user.asks("/file missing.txt")).toContain("There is no file missing.txt");
    expect(await user.asks("/file empty")).toContain("is empty");
    expect(await user.asks("/file src")).toContain("is a folder");
    expect(await user.asks("/file")).toContain("Say which file");
    expect(user.messages().filter(({ file }) => file)).toHaveLength(2);
  });

  test("very long output and a big diff arrive as files with a summary", async () => {
    const { user, model } = await scene(platform);
    const long = `The report.\n${"A line of findings.\n".repeat(1000)}The end.`;
    model.script("agent", call("write_file", { path: "report.txt", content: long }), long);
    await user.says("/goal Write a report");
    const reply = await user.hears("The report.");
    expect(reply.text.length).toBeLessThan(700);
    expect(`${reply.file.bytes}`).toBe(long);
    await user.hears("✓ Goal achieved");
    await user.chat.press("Diff");
    const diff = await user.hears(/^1 file changed/);
    expect(diff.file.name).toBe("changes.diff");
    expect(`${diff.file.bytes}`).toContain("+The end.");
  });
});

test("a Telegram album is one message wherever its caption is, and files beyond ten are the next", async () => {
  const { user, model, platform } = await scene("telegram");
  platform.files.set("picture", PNG);
  const photo = [{ file_id: "picture", file_unique_id: "picture", width: 1, height: 1 }];
  for (let index = 0; index < 12; index++) {
    const caption = index === 1 ? "/goal Match these" : undefined;
    user.chat.post({ photo, caption, media_group_id: index < 10 ? "first" : "second" });
  }
  await user.hears("✓ Goal achieved");
  expect(new Set(model.seen("agent").flatMap(filesIn)).size).toBe(12);
  expect(model.seen("judge")[0].last.match(/^Attached file: /gm)).toHaveLength(10);

  user.chat.post({ sticker: { file_id: "sticker" } });
  await user.hears("(sticker) is not supported");
});

test("Discord refuses a sticker, and more than ten files at once, with a reason", async () => {
  const { user, model } = await scene("discord");
  user.chat.write("", {}, { sticker_items: [{ id: "1", name: "wave", format_type: 1 }] });
  await user.hears("(sticker) is not supported");
  const { attachments } = user.chat.write("One", attached("a.csv", "a"));
  await user.hears("OK");
  user.chat.write("Eleven", {}, { attachments: Array(11).fill(attachments[0]) });
  await user.hears("over 10 files");
  expect(model.requests).toHaveLength(1);
});

test("the terminal names the file that a chat would be sent", async () => {
  const { user } = await scene("terminal", { files: { "notes.txt": "hello" } });
  const [, path] = /File: (.+)/.exec(await user.asks("/file notes.txt"));
  expect(readFileSync(path, "utf8")).toBe("hello");
});

test("a /goal that replies to a file takes it along, on Telegram", async () => {
  const { user, model, platform } = await scene("telegram");
  platform.files.set("mockup", PNG);
  const document = { file_id: "mockup", file_unique_id: "mockup", file_name: "mockup.png" };
  const replied = user.chat.wire(1, { id: 7, is_bot: false, first_name: "Designer" }, { document });
  user.chat.post({ text: "/goal Match this", reply_to_message: replied });
  await user.hears("✓ Goal achieved");
  expect(readFileSync(filesIn(model.requests[0])[0])).toEqual(PNG);
});

test("a /goal that replies to a file takes it along, on Discord", async () => {
  const { user, model } = await scene("discord", { kind: "group" });
  const replyTo = user.chat.write("For later", attached("mockup.png", PNG, "photo"));
  await user.asks("/goal Match this", "✓ Goal achieved", { replyTo });
  expect(readFileSync(filesIn(model.requests[0])[0])).toEqual(PNG);
});

test("a quoted file is never the contract, and one too large does not cost the answer", async () => {
  const { user, model } = await scene("discord");
  const quoted = (name, content) => ({
    replyTo: user.chat.write("Here", attached(name, content), { author: { id: "7", bot: true } }),
  });
  await user.asks("/goal", "There is no goal", quoted("notes.md", CONTRACT));
  await user.asks("/goal turns: 5", "no objective", quoted("notes.md", CONTRACT));
  await user.asks("What is this?", "OK", quoted("build.zip", Buffer.alloc(21 * 1024 * 1024)));
  expect(model.requests[0].last).toContain("was not fetched: build.zip is over the limit");
});
