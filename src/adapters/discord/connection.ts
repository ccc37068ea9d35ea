import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  DiscordjsErrorCodes,
  Events,
  GatewayCloseCodes,
  type GatewayDispatchPayload,
  GatewayIntentBits as Intent,
  Options,
  SimpleShardingStrategy,
} from "discord.js";
import type { DiscordSettings } from "../../settings/settings.ts";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Health } from "../adapter.ts";
import { restOptions } from "./api.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;
/** Discord resets the token after 1000 Identify calls in a day. This gap allows 720. */
const LONGEST_IDENTIFY_GAP_MS = 120_000;
const FIRST_IDENTIFY_GAP_MS = { paced: 5000, unpaced: 50 };
const IDENTIFY_MEMORY_MS = 3_600_000;
const GUILD_WAIT_MS = 2000;
const CLOSE_WAIT_MS = 1000;

/** A close code after which discord.js gives up, or the reason that the login failed. */
type Ending = { code?: number; reason?: string };

/** Keeps one gateway session alive. discord.js resumes a dropped socket; this class reconnects when it gives up. */
export class Connection {
  health: Health = { ok: false, detail: "connecting" };
  private readonly firstIdentifyGapMs: number;
  private client?: Client;
  private identifiedAt: number[] = [];
  private readsContent = true;

  constructor(
    private readonly settings: DiscordSettings,
    private readonly log: Log,
    pacing: boolean,
  ) {
    this.firstIdentifyGapMs = FIRST_IDENTIFY_GAP_MS[pacing ? "paced" : "unpaced"];
  }

  /** Resolves once `signal` aborts, and rejects when reconnecting cannot help. */
  async run(onEvent: (event: GatewayDispatchPayload) => void, signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; failures++) {
      const { code, reason } = await this.connect(onEvent, signal);
      if (signal.aborted) break;
      this.health = { ok: false, detail: reason ?? `closed with code ${code}` };
      if (code === GatewayCloseCodes.DisallowedIntents && this.readsContent) {
        this.readsContent = false;
        this.log.warn(
          "Discord: Message Content Intent is off (Developer Portal > Bot > Privileged Gateway Intents). " +
            "In servers, only slash commands and messages that mention the bot are read.",
        );
      } else if (code === GatewayCloseCodes.AuthenticationFailed) {
        this.health.detail = "the token was rejected";
        throw new Refusal(
          "Discord rejected DISCORD_BOT_TOKEN. Copy a new one from Developer Portal > Bot > Reset Token.",
        );
      } else if (code !== undefined) {
        throw new Refusal(`Discord closed the connection for good with code ${code} (${GatewayCloseCodes[code]}).`);
      } else {
        const retryMs = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
        this.log.warn({ reason, retryMs }, "Discord: cannot connect");
        await sleep(retryMs, undefined, { signal }).catch(() => {});
      }
    }
    this.health = { ok: false, detail: "stopped" };
  }

  /** Called on a new session's first event. Resolves once its servers, and so their roles, are known. */
  serversKnown(): Promise<unknown> {
    return new Promise((resolve) => this.client?.once(Events.ShardReady, resolve));
  }

  /** Whether `id` is the bot's user or the bot's role: the mention picker offers both under one name. */
  isSelf(id: string): boolean {
    const self = this.client?.user?.id;
    const isOwnRole = this.client?.guilds.cache.some((guild) => guild.roles.cache.get(id)?.tags?.botId === self);
    return self !== undefined && (id === self || isOwnRole === true);
  }

  private async connect(onEvent: (event: GatewayDispatchPayload) => void, signal: AbortSignal): Promise<Ending> {
    const ended = new AbortController();
    const client = this.createClient(ended.signal);
    this.client = client;
    const logError = (error: Error): void => this.log.debug({ reason: messageOf(error) }, "Discord: gateway error");
    client.on(Events.Error, logError).on(Events.ShardError, logError);
    client.on(Events.ShardReconnecting, () => {
      if (!ended.signal.aborted) this.health = { ok: false, detail: "reconnecting" };
    });
    client.on(Events.Raw, (event: GatewayDispatchPayload) => {
      if (ended.signal.aborted) return;
      if (event.t === "READY" || event.t === "RESUMED") {
        this.health = { ok: true, detail: this.readsContent ? "connected" : "connected without Message Content" };
      }
      onEvent(event);
    });
    const ending = await new Promise<Ending>((resolve) => {
      signal.addEventListener("abort", () => resolve({}), { signal: ended.signal });
      client.on(Events.ShardDisconnect, ({ code }) => resolve({ code }));
      client.login(this.settings.token).catch((error) => {
        const isBadToken = codeOf(error) === DiscordjsErrorCodes.TokenInvalid;
        resolve(isBadToken ? { code: GatewayCloseCodes.AuthenticationFailed } : { reason: messageOf(error) });
      });
    });
    ended.abort();
    await Promise.race([client.destroy().catch(logError), sleep(CLOSE_WAIT_MS, undefined, { ref: false })]);
    return ending;
  }

  private createClient(ended: AbortSignal): Client {
    const intents = [Intent.Guilds, Intent.GuildMessages, Intent.DirectMessages];
    return new Client({
      intents: this.readsContent ? [...intents, Intent.MessageContent] : intents,
      rest: restOptions(this.settings),
      waitGuildTimeout: GUILD_WAIT_MS,
      // Events are read raw, so nothing that grows with traffic needs a cache.
      makeCache: Options.cacheWithLimits({
        MessageManager: 0,
        UserManager: 0,
        GuildMemberManager: 0,
        ThreadMemberManager: 0,
        GuildEmojiManager: 0,
        GuildStickerManager: 0,
      }),
      ws: {
        buildIdentifyThrottler: () => ({ waitForIdentify: (_shard, signal) => this.waitToIdentify(signal) }),
        buildStrategy: (manager) => {
          // A client destroyed between two attempts still reconnects. Each attempt starts with this call, so hang it.
          const retrieve = manager.options.retrieveSessionInfo;
          manager.options.retrieveSessionInfo = (shard) => (ended.aborted ? new Promise(() => {}) : retrieve(shard));
          return new SimpleShardingStrategy(manager);
        },
      },
    });
  }

  /** The gap doubles with each Identify of the last hour. */
  private async waitToIdentify(signal: AbortSignal): Promise<void> {
    const recent = this.identifiedAt.filter((time) => Date.now() - time < IDENTIFY_MEMORY_MS);
    const gapMs = Math.min(this.firstIdentifyGapMs * 2 ** (recent.length - 1), LONGEST_IDENTIFY_GAP_MS);
    await sleep(Math.max((recent.at(-1) ?? 0) + gapMs - Date.now(), 0), undefined, { signal });
    this.identifiedAt = [...recent, Date.now()];
  }
}
