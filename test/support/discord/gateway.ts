import { randomUUID } from "node:crypto";
import type { Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";
import type { Json } from "./rules.ts";

export const TOKEN = "fake-discord-token.0123456789";
export const BOT = { id: "900000000000000001", username: "goalpost", discriminator: "0", avatar: null, bot: true };
export const APPLICATION = "900000000000000002";
export const GUILD = "900000000000000003";
export const BOT_ROLE = "900000000000000004";
export const INTENTS = { guilds: 1 << 0, guildMessages: 1 << 9, directMessages: 1 << 12, messageContent: 1 << 15 };

interface Session {
  id: string;
  intents: number;
  /** Every event so far, for a resume to replay. */
  events: string[];
  socket?: WebSocket;
}

/** Discord's WebSocket side, with one session at a time. */
export class FakeGateway {
  /** The intents of every Identify. */
  readonly identifies: number[] = [];
  connections = 0;
  resumes = 0;
  /** The Message Content switch in the developer portal. */
  allowsMessageContent = true;
  isInGuild = true;
  session?: Session;
  private readonly sockets: WebSocketServer;

  constructor(
    server: Server,
    readonly url: string,
    private readonly violations: string[],
  ) {
    this.sockets = new WebSocketServer({ server });
    this.sockets.on("connection", (socket) => {
      this.connections++;
      // Every chat that is about to write may be asking whether the bot is alive.
      socket.setMaxListeners(0).on("error", () => socket.terminate());
      socket.on("message", (data) => this.handle(socket, JSON.parse(String(data))));
      socket.send(JSON.stringify({ op: 10, d: { heartbeat_interval: 41_250 } }));
    });
  }

  get socket(): WebSocket | undefined {
    const socket = this.session?.socket;
    return socket?.readyState === socket?.OPEN ? socket : undefined;
  }

  /** Asks the bot, since the socket of a killed process looks open for a moment. */
  async isAlive(): Promise<boolean> {
    const { socket } = this;
    if (!socket) return false;
    await new Promise<void>((resolve) => {
      const finish = () => {
        socket.off("pong", finish).off("close", finish);
        resolve();
      };
      socket.on("pong", finish).on("close", finish).ping();
    });
    return this.socket !== undefined;
  }

  dispatch(type: string, data: Json) {
    if (!this.session) return;
    const event = JSON.stringify({ op: 0, t: type, s: this.session.events.length + 1, d: data });
    this.session.events.push(event);
    this.socket?.send(event);
  }

  drop(isResumable: boolean, code?: number) {
    const { socket } = this;
    if (!isResumable) this.session = undefined;
    if (code) socket?.close(code);
    else socket?.terminate();
  }

  close() {
    for (const socket of this.sockets.clients) socket.terminate();
    this.sockets.close();
  }

  private handle(socket: WebSocket, { op, d }: Json) {
    if (op === 1) socket.send(JSON.stringify({ op: 11 }));
    else if (op !== 2 && op !== 6) this.violations.push(`Unexpected gateway opcode ${op}`);
    else if (d.token !== TOKEN) socket.close(4004);
    else if (op === 2) this.identify(socket, d.intents);
    else this.resume(socket, d);
  }

  private identify(socket: WebSocket, intents: number) {
    if (this.identifies.push(intents) > 1000) this.violations.push("Over 1000 Identify calls");
    if (intents & INTENTS.messageContent && !this.allowsMessageContent) return socket.close(4014);
    this.session = { id: randomUUID(), intents, events: [], socket };
    this.dispatch("READY", {
      v: 10,
      user: BOT,
      application: { id: APPLICATION, flags: 0 },
      guilds: this.isInGuild ? [{ id: GUILD, unavailable: true }] : [],
      session_id: this.session.id,
      resume_gateway_url: this.url,
    });
    if (!this.isInGuild || !(intents & INTENTS.guilds)) return;
    const roles = [
      { id: GUILD, name: "@everyone", permissions: "0" },
      { id: BOT_ROLE, name: BOT.username, permissions: "0", managed: true, tags: { bot_id: BOT.id } },
    ];
    const empty = { channels: [], members: [], threads: [] };
    this.dispatch("GUILD_CREATE", { id: GUILD, name: "Workshop", unavailable: false, roles, ...empty });
  }

  private resume(socket: WebSocket, { session_id, seq }: Json) {
    if (!this.session || this.session.id !== session_id) return socket.send(JSON.stringify({ op: 9, d: false }));
    this.resumes++;
    this.session.socket = socket;
    for (const event of this.session.events.slice(seq)) socket.send(event);
    this.dispatch("RESUMED", {});
  }
}
