import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { put } from "../agent/folders.ts";
import { call, verdict } from "../support/fake-model.ts";
import { PIXEL, stdioServer } from "../support/mcp-server.mjs";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const skill = (name: string, body: string) => `---\nname: ${name}\ndescription: About ${name}\n---\n${body}`;
const times = (text: string, part: string) => text.split(part).length - 1;

test("AGENTS.md is given once, and again when it changes; skills are listed and read on demand", async () => {
  const files = { "AGENTS.md": "Indent with tabs.", "skills/review/SKILL.md": skill("review", "Read the diff twice.") };
  const { user, model, bot } = await scene("telegram", { files });
  put(bot.dataDir, "skills/release/SKILL.md", skill("release", "Tag before publishing."));
  put(bot.dataDir, "skills/cloned/skills/review/SKILL.md", skill("review", "Hidden."));
  expect(await user.asks("/skills")).toMatch(
    /review — About review\nrelease — About release.*Left out.*cloned.*same name/s,
  );

  const readRelease = ({ text }) => call("read_file", { path: /About release \((.*)\)/.exec(text)[1] });
  model.script("agent", readRelease, "Read it.");
  await user.asks("How do we release?", "Read it.");
  const [listed, read] = model.seen("agent");
  expect(listed.text).toMatch(/review: About review.*Indent with tabs\./s);
  expect(listed.text).not.toMatch(/Read the diff|Tag before/);
  expect(read.last).toContain("Tag before publishing.");

  model.script("judge", verdict("continue", "once more"));
  await user.asks("/goal Check it\nskills: Review", "✓ Goal achieved");
  const [first, second] = model.seen("agent").slice(2);
  expect(first.last).toContain("Read the diff twice.");
  expect([times(second.text, "Read the diff twice."), times(second.text, "Indent with tabs.")]).toEqual([1, 1]);
  expect(await user.asks("/goal Check it\nskills: missing")).toMatch(/missing.*\/skills/s);

  bot.write({ "AGENTS.md": "Indent with spaces." });
  await user.asks("And now?", "OK");
  expect(model.seen("agent").at(-1).last).toContain("Indent with spaces.");
});

test("MCP tools obey approvals, caps and /stop, and a dead or silent server holds nothing up", async () => {
  const { user, model, bot, restart } = await scene();
  const secret = "mcp-secret-123456";
  const mcpServers = {
    example: stdioServer({ API_KEY: secret }),
    dead: { command: "/no/such/program" },
    silent: { command: "sh", args: ["-c", "cat > /dev/null"] },
  };
  put(bot.dataDir, "mcp.json", JSON.stringify({ mcpServers }));
  await restart("SIGTERM");
  await until(() => bot.stderr.includes("MCP server example offers"));
  expect(await user.asks("/skills")).toMatch(/mcp_example_add.*MCP server dead is unavailable/s);
  // The silent server's own notice comes at its timeout, which a start that waited would have reached first.
  expect(bot.stderr.split("Goalpost is running").at(-2)).not.toContain("MCP server silent");
  expect(bot.stderr).toContain("MCP server dead is unavailable");

  const uses = async (tool: string, input: object, answer?: string) => {
    model.script("agent", call(`mcp_example_${tool}`, input), `Used ${tool}.`);
    if (answer) await user.asks(`Use ${tool}`, "Approval needed");
    await user.asks(answer ?? `Use ${tool}`, `Used ${tool}.`);
    return model.seen("agent").at(-1).last;
  };
  expect(await uses("add", { a: 2, b: 3 })).toBe("5");
  expect(await uses("pid", {}, "/deny")).toContain("Not run");
  expect(await uses("variable", { name: "API_KEY" }, "/approve")).toBe("[secret]");
  const capped = await uses("repeat", { text: "line\n", times: 200_000 }, "/approve");
  expect(capped.length).toBeLessThan(40_000);
  expect(readFileSync(/\/\S+\/output\/[\w.-]*\w/.exec(capped)[0], "utf8")).toHaveLength(1_000_000);

  const marker = join(bot.root, "marker");
  model.script("agent", call("mcp_example_hang", { marker }));
  await user.asks("Hang", "Approval needed");
  await user.says("/approve");
  await until(() => existsSync(marker));
  await user.asks("/stop", /stopped/i);
  await until(() => readFileSync(marker, "utf8") === "cancelled");
  expect(await bot.stop()).toBe(0);
});

test(
  "a server from an editor's file gets a key from the settings file, and its screenshot reaches the chat",
  SLOW,
  async () => {
    const { user, model, bot } = await scene("telegram", { env: { GOALPOST_APPROVALS: "never" } });
    await bot.stop("SIGTERM");
    put(
      bot.dataDir,
      "mcp.json",
      JSON.stringify({ servers: { example: stdioServer({ LOGIN: `\${env:NOTES_TOKEN}` }) } }),
    );
    bot.start(["start", "--config", put(bot.root, "other.env", "NOTES_TOKEN=from-the-file\n")]);
    await until(() => bot.stderr.includes("MCP server example offers"));
    const saved = ({ text }) => /is saved as (.*)\]/.exec(text)[1];
    model.script(
      "agent",
      call("mcp_example_variable", { name: "LOGIN" }),
      call("mcp_example_write", { path: "page.png", reply: "- [Screenshot](./page.png)" }),
      (seen) => call("read_file", { path: saved(seen) }),
      (seen) => call("send_file", { path: saved(seen), caption: "The page" }),
      "Sent.",
    );
    await user.says("Show me");
    expect((await user.hears("The page")).file.bytes.toString("base64")).toBe(PIXEL);
    expect(model.seen("agent")[1].last).toBe("[secret]");
    expect(model.seen("agent")[3].text).toMatch(/Image \S+page\.png/);
  },
);
