import { PassThrough } from "node:stream";
import { afterEach, expect, test, vi } from "vitest";
import { createTerminalAdapter } from "../../src/adapters/terminal/index.ts";
import { until } from "../support/until.ts";

const chat = "terminal:test";
const commands = [{ name: "goal", description: "", argument: { description: "", suggestions: ["status"] } }];

afterEach(() => vi.unstubAllEnvs());

/** The rows a terminal would show, for the few escape codes in use. Lines here are too short to wrap. */
function rowsOf(written) {
  const rows = [""];
  let [row, column] = [0, 0];
  // biome-ignore lint/suspicious/noControlCharactersInRegex: escape codes start with the escape character
  for (const [character, amount, action] of written.matchAll(/\x1b\[\??(\d*)(\w)|./gsu)) {
    if (action === "A") row -= Number(amount);
    else if (action === "G") column = Number(amount) - 1;
    else if (action === "J") rows.splice(row, Infinity, rows[row].slice(0, column));
    else if (character === "\r") column = 0;
    else if (character === "\n") [column, rows[row + 1], row] = [0, rows[row + 1] ?? "", row + 1];
    else if (!action) rows[row] = rows[row].slice(0, column) + character + rows[row].slice(++column);
  }
  return rows;
}

async function open({ isTTY = false, reads = true, receive = async (_incoming) => {} } = {}) {
  vi.stubEnv("TERM", "xterm");
  const input = Object.assign(new PassThrough(), { isTTY });
  const output = Object.assign(new PassThrough(), { isTTY, columns: 80, rows: 24 });
  const seen = { written: "", events: [], incoming: [] };
  output.on("data", (chunk) => {
    seen.written += chunk;
  });
  const adapter = createTerminalAdapter({
    chat,
    input: reads ? input : undefined,
    output,
    onInterrupt: () => seen.events.push("interrupt"),
    onEnd: () => seen.events.push("end"),
  });
  await adapter.start({
    commands,
    async receive(incoming) {
      await receive(incoming);
      seen.incoming.push(incoming);
      seen.events.push(incoming.text);
      return { status: "accepted", handled: Promise.resolve({ outcome: "done", replies: [] }) };
    },
  });
  const send = (markdown, rest = {}) => adapter.prepare(chat, { id: "1", markdown, loud: false, ...rest })[0]();
  const ended = () => until(() => seen.events.includes("end"));
  return { adapter, input, seen, send, ended, rows: () => rowsOf(seen.written) };
}

test("piped lines arrive in order, and before the end", async () => {
  const receive = ({ text }) => (text === "one" ? new Promise(setImmediate) : undefined);
  const { input, seen, ended } = await open({ receive });
  input.end("one\r\n\n/goal two\\\ngate: true\nlast");
  await ended();
  expect(seen.events).toEqual(["one", "/goal two\ngate: true", "last", "end"]);
  expect(seen.incoming[0]).toMatchObject({ chat, isTrusted: true, isPrivate: true, sender: { id: "local" } });
  expect(new Set(seen.incoming.map(({ id }) => id)).size).toBe(3);
  expect(seen.written).toBe("");
});

test("a message that could not be stored is reported, and the next still arrives", async () => {
  const receive = async ({ text }) => text === "one" && Promise.reject(new Error("disk full"));
  const { input, seen, ended } = await open({ receive });
  input.end("one\ntwo\n");
  await ended();
  expect(seen.written).toContain("not saved: disk full");
  expect(seen.events).toEqual(["two", "end"]);
});

test("a pipe gets plain text, hints and paths, and no control characters", async () => {
  const { adapter, seen, send } = await open();
  const buttons = [
    { label: "Stop", data: "a", typed: "/stop" },
    { label: "New goal", data: "b" },
  ];
  await send("**Done** [docs](https://example.com) \x1b[2J\x9b", { buttons });
  await send("", { file: { path: "/data/a.diff", name: "a.diff" } });
  expect(seen.written).toBe("Done docs (https://example.com) ␛[2J\ufffd\nStop: /stop\n\nFile: /data/a.diff\n\n");
  expect([adapter.stream, adapter.showStatus]).toEqual([undefined, undefined]);
});

test.each([
  ["", "\x1b[1mhi\x1b[22m\n\n"],
  ["1", "hi\n\n"],
])("colour on a terminal with NO_COLOR=%j", async (value, expected) => {
  vi.stubEnv("NO_COLOR", value);
  const { seen, send } = await open({ isTTY: true, reads: false });
  await send("**hi**");
  expect(seen.written).toBe(expected);
});

test("prose wraps between words on a terminal, and code stays whole", async () => {
  const { send, rows } = await open({ isTTY: true, reads: false });
  const words = (amount) => Array(amount).fill("seventeen").join(" ");
  await send(`**${words(18)}**\n\n~~~\n${words(10)}\n~~~`);
  expect(rows()).toEqual([words(8), words(8), words(2), "", words(10), "", ""]);
});

test("a paste is one message, Tab completes, Ctrl-C interrupts and Ctrl-D ends", async () => {
  const { adapter, input, seen, ended } = await open({ isTTY: true });
  adapter.showStatus(chat, "thinking");
  input.write("\x1b[200~one\\\r\ttwo\r\x1b[201~\r");
  input.write("/goal s");
  input.write("\t");
  await until(() => seen.written.includes("tatus"));
  input.write("\r");
  await until(() => seen.events.length === 2);
  input.write("dropped\x03\x04");
  await ended();
  expect(seen.events).toEqual(["one\\\n\ttwo", "/goal status", "interrupt", "end"]);
  expect(seen.written).toContain("\x1b[?2004l");
  expect(input.isPaused()).toBe(true);
});

test("a streamed reply shows once, above the status and what is being typed", async () => {
  const { adapter, input, send, rows } = await open({ isTTY: true });
  const reply = "**Fixed** it.\n\n```\na\n\nb\n```\n\nAll green";
  input.write("my nex");
  adapter.stream(chat, "Let me look.");
  adapter.showStatus(chat, "shell: ls");
  for (const character of reply) {
    adapter.stream(chat, character);
    adapter.showStatus(chat, "shell: ls");
  }
  const printed = ["Let me look.", "", "Fixed it.", "", "a", "", "b", "", "All green"];
  expect(rows()).toEqual([...printed, "shell: ls", "> my nex"]);

  adapter.showStatus(chat, "judging");
  await send(`${reply}\n\n↻ Continuing`);
  input.write("t\r");
  await send("Let me look.");
  printed.push("", "↻ Continuing", "", "> my next", "Let me look.", "");
  expect(rows()).toEqual([...printed, "judging", "> "]);

  await adapter.stop();
  expect(rows()).toEqual([...printed, ""]);
});
