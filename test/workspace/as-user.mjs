// Opens workspaces as whichever user started it, and runs what the parent sends.
import { createWorkspaces } from "../../dist/workspace/index.js";

const limits = { timeoutMs: 30_000, signal: new AbortController().signal };
const opened = new Map();

async function carryOut({ options, folder, command, how }) {
  const key = JSON.stringify(options);
  if (!opened.has(key)) opened.set(key, await createWorkspaces({ ...options, secrets: [], log: console }));
  const workspace = await opened.get(key).open("terminal:test", folder);
  if (how === "copy") return workspace.withCopy(limits, (copy) => copy.run(command, limits));
  if (!how) return workspace.run(command, limits);
  const agent = await workspace.attach(command, { ...limits, variables: {}, readable: [], ...how });
  agent.input.end("hello\n");
  const output = Buffer.concat(await agent.output.toArray()).toString();
  return { exitCode: await agent.finished, output };
}

process.on("message", async (request) => {
  process.send(await carryOut(request).catch((error) => ({ refusal: error.message })));
});
