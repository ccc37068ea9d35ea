// An agent that speaks the Agent Client Protocol and takes its steps from the fake model. It has the worst habits of
// the real ones: a cancel ends no command, a failed command is `completed`, it edits unasked, and it asks for what was
// never offered. A client that breaks a rule makes it exit.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { isAbsolute, join } from "node:path";
import { json } from "node:stream/consumers";
import { setImmediate as afterAnswer } from "node:timers/promises";
import { ask, must, notify, serve } from "./rpc.mjs";

const { FAKE_MODEL_URL, FAKE_MODEL_KEY, FAKE_QUIRKS = "", HOME } = process.env;
/** `plain` has only what the protocol demands: no resume, no MCP over HTTP, no exit codes and no usage. */
const has = (quirk) => FAKE_QUIRKS.split(",").includes(quirk);
const OPTIONS = ["allow_always", "allow_once", "reject_once"].map((kind, index) => ({
  kind,
  name: kind,
  optionId: `o${index}`,
}));
const session = {};
const update = (sessionUpdate, fields) =>
  notify("session/update", { sessionId: session.id, update: { sessionUpdate, ...fields } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const fileOf = (id) => join(HOME, `${id}.json`);
const save = () => writeFileSync(fileOf(session.id), JSON.stringify(session.messages));
let cancel = () => {};
/** The model's other reasons are passed on as they are, so that a script can name any. */
const STOP_REASONS = { stop: "end_turn", length: "max_tokens" };

function replay() {
  for (const { role, content, tool_calls: calls = [] } of session.messages) {
    if (role === "assistant" && content) say(content);
    if (role === "user") update("user_message_chunk", { content: { type: "text", text: content } });
    for (const { id: toolCallId, function: called } of calls) {
      update("usage_update", { used: 1, size: 200_000, cost: { amount: 7, currency: "USD" } });
      update("tool_call", { toolCallId, kind: "execute", title: `old ${called.arguments}`, status: "completed" });
    }
  }
}

/** Some agents answer the prompt while their last updates are still queued. */
async function sendLate(text) {
  // Corked, the answer and the request after it are read at once, as they are by a client that is busy.
  process.stdout.cork();
  await afterAnswer();
  process.nextTick(() => process.stdout.uncork());
  notify("session/update", {
    sessionId: "a-subagent",
    update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "A subagent's words." } },
  });
  const toolCall = { toolCallId: "asked-late", kind: "execute", title: "touch late" };
  const { outcome } = await ask("session/request_permission", { sessionId: session.id, toolCall, options: OPTIONS });
  update("tool_call", {
    toolCallId: "late",
    kind: "read",
    title: `told late, ${outcome.outcome}`,
    status: "completed",
  });
  update("usage_update", { used: 1, size: 200_000, cost: { amount: 0.25, currency: "USD" } });
  say(text);
}

async function open({ cwd, mcpServers: [server], sessionId }) {
  must(isAbsolute(cwd), "cwd must be absolute");
  if (has("signed-out")) throw { code: -32000, message: "Authentication required" };
  if (sessionId && !existsSync(fileOf(sessionId))) throw { code: -32002, message: "Resource not found" };
  const messages = sessionId ? JSON.parse(readFileSync(fileOf(sessionId), "utf8")) : [];
  Object.assign(session, { id: sessionId ?? randomUUID(), cwd, messages, server });
  save();
  must(!(server?.url && has("plain")), "MCP over HTTP was not offered");
  return { sessionId: session.id };
}

/** Waits for the first call, since loading the SDK takes longer than all the rest of a turn. */
async function connect(server) {
  const sdk = (name) => import(`@modelcontextprotocol/sdk/client/${name}.js`);
  const byName = (pairs) => Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const transport = server.url
    ? new (await sdk("streamableHttp")).StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: byName(server.headers) },
      })
    : new (await sdk("stdio")).StdioClientTransport({ ...server, env: byName(server.env) });
  const client = new (await sdk("index")).Client({ name: "fake", version: "1" });
  await client.connect(transport);
  return client;
}

async function complete() {
  const { messages } = session;
  const isReview = /^You (are the judge|write the (contract|pull request))/.test(messages[0].content);
  const system = { role: "system", content: isReview ? messages[0].content : "You are a fake agent." };
  const body = JSON.stringify({ model: "fake-agent", messages: [system, ...messages] });
  const options = { method: "POST", headers: { authorization: `Bearer ${FAKE_MODEL_KEY}` }, agent: false };
  const [response] = await once(request(`${FAKE_MODEL_URL}/chat/completions`, options).end(body), "response");
  const answer = await json(response);
  if (response.statusCode !== 200)
    throw {
      code: -32603,
      message: "Internal error",
      data: { message: `${response.statusCode} ${answer.error.message}` },
    };
  return answer;
}

async function runCall({ id: toolCallId, function: { name, arguments: given } }) {
  const input = JSON.parse(given);
  if (name === "plan") return update("plan", input) ?? "Planned.";
  const isCommand = name === "shell" && !input.background;
  const path = name === "write_file" && join(session.cwd, input.path);
  const kind = isCommand ? "execute" : path ? "edit" : "other";
  const title = isCommand ? input.command : path ? `Write ${input.path}` : `${name} (goalpost MCP Server)`;
  update("tool_call", { toolCallId, kind, title, status: "pending", locations: path ? [{ path }] : [] });
  const end = (status, text, rawOutput) => {
    update("tool_call_update", {
      toolCallId,
      status,
      rawOutput,
      content: [{ type: "content", content: { type: "text", text } }],
    });
    return text;
  };
  // Like Codex, it edits without asking.
  if (path) return writeFileSync(path, input.content) ?? end("completed", "Written.");
  const { outcome } = await ask("session/request_permission", {
    sessionId: session.id,
    toolCall: { toolCallId },
    options: OPTIONS,
  });
  must(outcome.optionId !== "o0", "a lasting permission would hide later calls");
  if (outcome.optionId !== "o1") return end("failed", "Rejected.");
  update("tool_call_update", { toolCallId, status: "in_progress" });
  if (!isCommand) {
    session.mcp ??= await connect(session.server);
    return end("completed", (await session.mcp.callTool({ name, arguments: input })).content[0].text);
  }
  const child = spawn("bash", ["-c", `exec 2>&1; ${input.command}`], { cwd: session.cwd, detached: true });
  const [output, [exitCode]] = await Promise.all([child.stdout.toArray(), once(child, "exit")]);
  return end("completed", output.join("") || "(no output)", has("plain") ? undefined : { exitCode });
}

async function work(usage) {
  for (;;) {
    const answer = await complete();
    const { content, tool_calls: calls } = answer.choices[0].message;
    usage.inputTokens += answer.usage.prompt_tokens;
    usage.outputTokens += answer.usage.completion_tokens;
    if (!has("plain")) update("usage_update", { used: answer.usage.total_tokens, size: 200_000 });
    if (content && has("late-end") && !calls) void sendLate(content);
    else if (content) say(content);
    const results = [];
    for (const call of calls ?? []) results.push({ role: "tool", tool_call_id: call.id, content: await runCall(call) });
    session.messages.push({ role: "assistant", content, tool_calls: calls }, ...results);
    const { finish_reason: reason } = answer.choices[0];
    // As the protocol says, a refused prompt and all that followed it are left out of the next.
    if (reason === "refusal") session.messages.length = session.messages.findLastIndex(({ role }) => role === "user");
    save();
    if (!calls) return STOP_REASONS[reason] ?? reason;
    await ask("fs/write_text_file", { sessionId: session.id, path: "/unoffered", content: "" }).catch(({ code }) =>
      must(code === -32601, "-32601 was due"),
    );
    // This stands in for a real model's delay, in which a cancellation arrives. Scripted steps would be lost otherwise.
    const toolCall = { toolCallId: calls[0].id, kind: "think" };
    const { outcome } = await ask("session/request_permission", { sessionId: session.id, toolCall, options: OPTIONS });
    if (outcome.outcome === "cancelled") return "cancelled";
  }
}

serve({
  initialize({ protocolVersion }) {
    must(protocolVersion === 1, "only version 1 is stable");
    const more = { mcpCapabilities: { http: true }, sessionCapabilities: { resume: {} } };
    return { protocolVersion, agentCapabilities: { loadSession: true, ...(!has("plain") && more) } };
  },
  "session/new": open,
  "session/resume": (params) => must(!has("plain"), "resume was not offered") ?? open(params),
  async "session/load"(params) {
    await open(params);
    if (has("late-replay")) setImmediate(replay);
    else if (!has("replay-at-prompt")) replay();
    return {};
  },
  "session/cancel": () => cancel("cancelled"),
  async "session/prompt"({ sessionId, prompt: [{ text }] }) {
    must(sessionId === session.id, "unknown session");
    must(!text.startsWith("/"), "that would be taken for a command");
    if (has("replay-at-prompt")) replay();
    session.messages.push({ role: "user", content: text });
    save();
    const usage = { inputTokens: 0, outputTokens: 0 };
    const cancelled = new Promise((resolve) => {
      cancel = resolve;
    });
    const stopReason = await Promise.race([work(usage), cancelled]);
    return { stopReason, usage: has("plain") ? undefined : usage };
  },
});
