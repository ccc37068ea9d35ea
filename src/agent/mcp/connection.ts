import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type CallToolResult, McpError, type Tool as RemoteTool } from "@modelcontextprotocol/sdk/types.js";
import pTimeout from "p-timeout";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import { tail } from "../../util/text.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import type { McpServerConfig } from "./config.ts";

const CONNECT_TIMEOUT_MS = 20_000;
const CALL_TIMEOUT_MS = 120_000;
/** The pauses between tries to reach a remote server that may be restarting. */
const RESTART_WAITS_MS = [250, 750, 1500, 2500];
const MAX_TOOL_PAGES = 10;
const STDERR_CHARACTERS = 500;

/** The connection to one server, shared by all chats. Reconnects when a call finds the connection lost. */
export class McpConnection {
  private current: { client: Client; ready: Promise<void> } | undefined;
  private readonly calls = new Map<Promise<unknown>, Client>();
  private isClosed = false;
  private stderr = "";

  constructor(
    readonly server: McpServerConfig,
    private readonly environment: Record<string, string>,
  ) {}

  async listTools(): Promise<RemoteTool[]> {
    const signal = abortsAfter(CONNECT_TIMEOUT_MS);
    const client = await this.connected(signal);
    const tools: RemoteTool[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages === 0 || (cursor && pages < MAX_TOOL_PAGES); pages++) {
      const page = await client.listTools({ cursor }, { timeout: CONNECT_TIMEOUT_MS });
      tools.push(...page.tools);
      cursor = page.nextCursor;
    }
    return tools;
  }

  /** A `Refusal` means that the call did not run. A call is resent only when it certainly did not run. */
  async call(name: string, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    for (let isFirst = true; ; isFirst = false) {
      const client = await this.reached(signal);
      // The SDK never removes its abort listener, so each call gets its own signal.
      const options = { signal: AbortSignal.any([signal]), timeout: CALL_TIMEOUT_MS };
      const calling = client.callTool({ name, arguments: input }, undefined, options);
      this.calls.set(calling, client);
      try {
        return (await calling) as CallToolResult;
      } catch (error) {
        if (error instanceof McpError || signal.aborted) throw error;
        this.forget(client);
        if (!isFirst || !(isSessionLost(error) || isNotListening(error))) throw error;
      } finally {
        this.calls.delete(calling);
        // Closing a client fails other chats' pending calls with an unknown outcome, so the last call closes it.
        if (this.current?.client !== client && ![...this.calls.values()].includes(client)) await client.close();
      }
    }
  }

  /** Describes an error, with the system error that `fetch` hides and the end of a local server's stderr. */
  explain(error: unknown): string {
    const cause = error instanceof Error && error.cause ? messageOf(error.cause) : "";
    return [messageOf(error), cause, this.stderr.trim()].filter(Boolean).join(": ");
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const clients = new Set([this.current?.client, ...this.calls.values()]);
    await Promise.all([...clients].map((client) => client?.close()));
  }

  private async reached(signal: AbortSignal, waits: readonly number[] = RESTART_WAITS_MS): Promise<Client> {
    try {
      return await this.connected(signal);
    } catch (error) {
      signal.throwIfAborted();
      const isBehindProxy = error instanceof StreamableHTTPError && [502, 503].includes(error.code ?? 0);
      if (waits.length === 0 || !(isNotListening(error) || isBehindProxy)) {
        throw new Refusal(`Not run: MCP server ${this.server.name} cannot be reached (${this.explain(error)}).`);
      }
      await sleep(waits[0], undefined, { signal });
      return this.reached(signal, waits.slice(1));
    }
  }

  private async connected(signal: AbortSignal): Promise<Client> {
    signal.throwIfAborted();
    if (this.isClosed) throw new Error("the connection is closed");
    this.current ??= this.connect();
    const { client, ready } = this.current;
    // Other chats may wait for the same connection, so a stop leaves the wait but does not end the attempt.
    await pTimeout(ready, { milliseconds: Infinity, signal });
    return client;
  }

  private connect(): { client: Client; ready: Promise<void> } {
    const client = new Client({ name: "goalpost", version: "1" });
    client.onclose = () => this.forget(client);
    // When a remote server dies during a call, the SDK only reports the broken stream, and the call would time out.
    client.onerror = ({ message }) => {
      if (!message.startsWith("SSE stream disconnected") || this.current?.client !== client) return;
      client.ping({ timeout: CONNECT_TIMEOUT_MS }).catch(async (error) => {
        if (!(error instanceof McpError)) await this.drop(client);
      });
    };
    const ready = client.connect(this.transport(), { timeout: CONNECT_TIMEOUT_MS }).catch(async (error) => {
      await this.drop(client);
      throw error;
    });
    return { client, ready };
  }

  private transport(): Transport {
    const { server } = this;
    if ("url" in server) {
      // On a keep-alive socket that a restart has closed, a call fails without showing whether it ran.
      const headers = { ...server.headers, connection: "close" };
      return new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } });
    }
    const { command, args, cwd } = server;
    const env = { ...this.environment, ...server.env };
    const transport = new StdioClientTransport({ command, args, cwd, env, stderr: "pipe" });
    this.stderr = "";
    transport.stderr?.on("data", (chunk) => {
      this.stderr = tail(this.stderr + chunk, STDERR_CHARACTERS);
    });
    return transport;
  }

  private forget(client: Client): void {
    if (this.current?.client === client) this.current = undefined;
  }

  private async drop(client: Client): Promise<void> {
    this.forget(client);
    await client.close();
  }
}

/** The protocol's answer to an unknown session is 404, but many servers give 400 or 401 and say so in words. */
function isSessionLost(error: unknown): boolean {
  const status = (error instanceof StreamableHTTPError && error.code) || 0;
  return status === 404 || ([400, 401, 410].includes(status) && /session|not initiali[sz]ed/i.test(messageOf(error)));
}

function isNotListening(error: unknown): boolean {
  return error instanceof Error && codeOf(error.cause) === "ECONNREFUSED";
}
