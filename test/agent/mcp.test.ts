import { existsSync, readFileSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { connectMcp } from "../../src/agent/mcp/index.ts";
import { resultOf } from "../../src/agent/mcp/result.ts";
import { mendSchema } from "../../src/agent/mcp/schema.ts";
import { Refusal } from "../../src/util/errors.ts";
import { createLog } from "../../src/util/log.ts";
import { MAX_FILE_BYTES, saveOutput } from "../../src/workspace/process/output.ts";
import { call } from "../support/fake-model.ts";
import { PIXEL, startHttpServer, stdioServer } from "../support/mcp-server.mjs";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { put, temporaryFolder } from "./folders.ts";
import { startAgent } from "./setup.ts";

const TOKEN = "mcp-token-123456";

async function connect(servers?: object | string) {
  const dataDir = temporaryFolder();
  if (servers)
    put(dataDir, "mcp.json", typeof servers === "string" ? servers : JSON.stringify({ mcpServers: servers }));
  const mcp = await connectMcp({ dataDir, log: createLog("silent", String), environment: { SHARED: "yes" } });
  onTestFinished(() => mcp.close());
  await mcp.ready;
  const approve = vi.fn(async () => {});
  const output = temporaryFolder();
  const workspace = { saveOutput: (bytes) => saveOutput(bytes, output) };
  const run = (name, input = {}, signal = new AbortController().signal) =>
    mcp.tools.find((tool) => tool.name === `mcp_example_${name}`).run(input, { signal, approve, workspace });
  return { mcp, run, dataDir, workspace, approve, marker: join(dataDir, "marker") };
}

async function httpServer(options?) {
  const server = await startHttpServer(TOKEN, options);
  onTestFinished(() => server.close());
  return server;
}

const holds = (marker, text) => until(() => existsSync(marker) && readFileSync(marker, "utf8") === text);

test.each(["stdio", "http"])("tools work over %s, ask for approval and obey a stop", async (transport) => {
  const example =
    transport === "stdio" ? stdioServer({ API_KEY: TOKEN, MODE: "testing-mode" }) : (await httpServer()).entry;
  const { mcp, run, approve, marker } = await connect({ example });
  expect(mcp).toMatchObject({ notices: [], secrets: [TOKEN] });
  expect(new Set(mcp.tools.map(({ name }) => name)).size).toBe(11);
  for (const { name } of mcp.tools) expect(name).toMatch(/^mcp_example_[\w-]{1,52}$/);

  expect(await run("add", { a: 2, b: 3 })).toEqual({ text: "5", failed: false });
  expect(approve).toHaveBeenLastCalledWith('mcp_example_add {"a":2,"b":3}', undefined);
  expect(await run("fail")).toEqual({ text: "No such ticket.", failed: true });
  expect(approve).toHaveBeenLastCalledWith("mcp_example_fail {}", expect.stringContaining("may change"));
  expect((await run("picture")).images).toEqual([{ mediaType: "image/png", base64: PIXEL }]);

  approve.mockRejectedValueOnce(new Refusal("Denied."));
  await expect(run("hang", { marker })).rejects.toThrow("Denied.");
  expect(existsSync(marker)).toBe(false);

  const stop = new AbortController();
  const hanging = run("hang", { marker }, stop.signal);
  await holds(marker, "started");
  stop.abort(new Error("Stopped."));
  await expect(hanging).rejects.toThrow("Stopped.");
  await holds(marker, "cancelled");
});

test("a local server that dies fails that call, is started for the next, and ends on close", async () => {
  vi.stubEnv("OPENAI_API_KEY", "the-gateway's-own");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { mcp, run, marker } = await connect({ example: stdioServer() });
  expect((await run("variable", { name: "SHARED" })).text).toBe("yes");
  expect((await run("variable", { name: "OPENAI_API_KEY" })).text).toBe("undefined");
  const first = Number((await run("pid")).text);
  const hanging = run("hang", { marker });
  await holds(marker, "started");
  process.kill(first, "SIGKILL");
  expect(await hanging).toMatchObject({ failed: true, text: expect.stringContaining("outcome is unknown") });
  const second = Number((await run("pid")).text);
  expect(second).toBeGreaterThan(0);
  expect(second).not.toBe(first);
  await mcp.close();
  expect(() => process.kill(second, 0)).toThrow("ESRCH");
});

test("a remote server that forgot the session is joined again, and one that is gone fails the call", SLOW, async () => {
  const server = await httpServer();
  const { run } = await connect({ example: server.entry });
  server.forgetSessions();
  expect((await run("add", { a: 1, b: 1 })).text).toBe("2");
  await server.close();
  expect(await run("add", { a: 1, b: 1 })).toMatchObject({ failed: true, text: expect.stringMatching(/^Not run/) });
});

test.each([
  [404, ""],
  [400, "Bad Request: No valid session ID provided"],
  [400, "Bad Request: Server not initialized"],
  [401, "Unauthorized: Session not found"],
])("calls from several chats go through after a restart that answers %i %s", async (...lost) => {
  const server = await httpServer({ lost });
  const { run } = await connect({ example: server.entry });
  server.forgetSessions();
  const results = await Promise.all([1, 2, 3].map((a) => run("add", { a, b: 1 })));
  expect(results.map(({ text }) => text)).toEqual(["2", "3", "4"]);
});

test("a call that a restart cuts off is not sent again, and the next waits for the server", async () => {
  const server = await httpServer();
  const { run, marker } = await connect({ example: server.entry });
  const hanging = run("hang", { marker });
  await holds(marker, "started");
  await server.close();
  expect((await hanging).text).toContain("outcome is unknown");
  const adding = run("add", { a: 1, b: 1 });
  await httpServer({ port: Number(new URL(server.entry.url).port) });
  expect((await adding).text).toBe("2");
});

test.each([500, 502])("a call answered with %i may have run, so it is not sent again", async (status) => {
  const server = await httpServer({ lost: [status, "The session broke"] });
  const { run } = await connect({ example: server.entry });
  server.forgetSessions();
  expect((await run("add", { a: 1, b: 1 })).text).toContain("outcome is unknown");
  expect((await run("add", { a: 1, b: 1 })).text).toBe("2");
});

const savedIn = (text) => [...text.matchAll(/is saved as (.*)\]/g)].map(([, path]) => path);

test("a file that a local server writes and names is copied for the chat, and no other is", async () => {
  const { run, dataDir } = await connect({ example: stdioServer() });
  const path = join(dataDir, "mcp/my page (1).png");
  for (const reply of [
    "- [Screenshot](./my page (1).png)",
    `Saved to "${path}".`,
    new URL(`file://${path}`).href.replace(/\(1\)/, "%281%29"),
  ]) {
    const [copy] = savedIn((await run("write", { path, reply })).text);
    expect(copy, reply).toMatch(/my.*page.*\.png$/);
    expect(readFileSync(copy, "base64")).toBe(PIXEL);
  }
  utimesSync(put(dataDir, "mcp/earlier.png", "another chat's"), 1, 1);
  symlinkSync(put(dataDir, "store.db", "private"), join(dataDir, "mcp/link.png"));
  const reply = "earlier.png link.png ../store.db ../mcp.json missing.png";
  expect((await run("write", { path, reply })).text).toBe(reply);
});

test("--output-dir is looked in, but a folder that holds the data folder is not", async () => {
  const shots = temporaryFolder();
  const { command, args } = stdioServer();
  const { run } = await connect({ example: { command, args: [...args, "--output-dir", shots], cwd: ".." } });
  const path = join(shots, "a.png");
  expect(savedIn((await run("write", { path, reply: `See ${path}.` })).text)).toHaveLength(1);
  expect((await run("write", { path: "b.png", reply: "b.png" })).text).toBe("b.png");
});

test("images, sounds and files inside a result are saved, each once and within limits", async () => {
  const { workspace } = await connect();
  const image = { type: "image", mimeType: "image/png", data: PIXEL };
  const blob = (uri, bytes) => ({ type: "resource", resource: { uri, blob: bytes.toString("base64") } });
  const content = [
    image,
    image,
    { type: "audio", mimeType: "audio/wav", data: "AAAA" },
    blob("demo://../../report.pdf", Buffer.from("%PDF")),
    blob("demo://huge.bin", Buffer.alloc(MAX_FILE_BYTES + 1)),
    ...Array.from({ length: 8 }, (_, index) => blob(`demo://${index}`, Buffer.from([index]))),
  ];
  const { text } = await resultOf({ content }, { workspace, startedAt: 0 });
  const saved = [...new Set(savedIn(text))];
  expect(saved).toHaveLength(10);
  expect(saved.join(" ")).toMatch(/-image\.png \S+-audio\.wav \S+-report\.pdf /);
  expect(text).toMatch(/huge.bin is not saved: it is over.*not saved: a call may bring 10 files/s);
});

test("tools that the entry leaves out are not offered", async () => {
  const { entry } = await httpServer();
  const { mcp } = await connect({ example: { ...entry, includeTools: ["add", "pid"], disabledTools: ["pid"] } });
  expect(mcp.tools.map(({ name }) => name)).toEqual(["mcp_example_add"]);
});

test("a provider takes the definitions, and a turn caps the output", async () => {
  const { mcp } = await connect({ example: (await httpServer()).entry });
  const agent = await startAgent();
  agent.fake.script("agent", call("mcp_example_repeat", { text: "word ", times: 100_000 }));
  await agent.run({ tools: mcp.tools });
  expect(agent.results()[0]).toMatch(/^word .*Full output: /s);
  expect(agent.results()[0].length).toBeLessThan(13_000);
});

test("each broken server is a notice with its cause, and the others work", async () => {
  const { entry } = await httpServer();
  const crash = "console.error('bad key', process.env.KEY); process.exit(1)";
  const { mcp, run } = await connect({
    example: entry,
    crashes: { command: process.execPath, args: ["-e", crash], env: { KEY: "very-secret-key" } },
    empty: {},
    missing: { command: "no-such-mcp-server" },
    off: { command: "no-such-mcp-server", disabled: true },
    refused: { url: entry.url },
  });
  expect(mcp.notices.toSorted()).toEqual([
    expect.stringMatching(/crashes.*bad key \[secret\].*mcp\.json/),
    expect.stringMatching(/empty.*command/),
    expect.stringMatching(/missing.*ENOENT/),
    expect.stringMatching(/refused.*Bad token.*headers/),
  ]);
  expect((await run("add", { a: 1, b: 2 })).text).toBe("3");
});

test("no file is no notice, and a malformed one is named without being quoted", async () => {
  expect((await connect()).mcp).toMatchObject({ tools: [], notices: [] });
  const { notices } = (await connect('{"key": hunter2}')).mcp;
  expect(notices).toEqual([expect.stringContaining("not valid JSON")]);
  expect(notices[0]).not.toContain("hunter2");
  expect((await connect('{"other": {}}')).mcp.notices[0]).toContain("no mcpServers");
});

test("a local server starts in a folder of its own, with the variables that it names", async () => {
  vi.stubEnv("WHO", "someone");
  const { command, args } = stdioServer();
  const example = { command: "sh", args: ["-c", `FOLDER=$PWD OWN='\${WHO}' exec "$@"`, "sh", command, ...args] };
  const unset = stdioServer({ KEY: `\${NO_SUCH_VARIABLE}` });
  const { mcp, run, marker } = await connect({ example: { ...example, env: { WHO: `\${WHO}!` } }, unset });
  expect((await run("variable", { name: "WHO" })).text).toBe("someone!");
  expect((await run("variable", { name: "OWN" })).text).toBe(`\${WHO}`);
  expect((await run("variable", { name: "FOLDER" })).text).toBe(join(marker, "../mcp"));
  expect(mcp.notices).toEqual([expect.stringContaining("NO_SUCH_VARIABLE is not set")]);
});

test("a schema that MCP allows and providers refuse is mended", () => {
  const plain = { type: "object", properties: { type: { const: "array" }, list: { type: "array", items: {} } } };
  expect(mendSchema(plain)).toEqual({ schema: plain, isMended: false });
  const anyOf = [
    { properties: { id: { type: "string" } }, required: ["id"] },
    { properties: { tags: { type: ["array", "null"] } } },
  ];
  expect(mendSchema({ type: "object", anyOf })).toEqual({
    schema: { type: "object", properties: { id: { type: "string" }, tags: { type: ["array", "null"], items: {} } } },
    isMended: true,
  });
});
