import { randomInt } from "node:crypto";
import { z } from "zod";
import type { Adapter, Incoming } from "../adapters/adapter.ts";
import { platformOf } from "../chat/record.ts";
import { skipDamaged } from "../store/store.ts";
import type { Parts } from "./parts.ts";

const CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const CODE_LENGTH = 8;
const CODE_LIFE_MS = 15 * 60_000;
const GUESSES_PER_CODE = 5;
const REMEMBERED_STRANGERS = 1000;
const NOTICES_PER_MINUTE = 20;

type Admission = { allowed: true } | { allowed: false; notice?: string };

/** Who may use the bot: nobody, until the settings or a pairing code say otherwise. */
export class Access {
  private paired: string[] = [];
  private told: string[] = [];
  private readonly codes = new Map<string, { code: string; expires: number; guesses: number }>();
  private notices = { minute: 0, sent: 0 };

  constructor(
    private readonly parts: Pick<Parts, "mode" | "store" | "log">,
    private readonly adapters: readonly Adapter[],
  ) {}

  async load(): Promise<void> {
    if (this.parts.mode !== "server") return;
    [this.paired, this.told] = await Promise.all([this.read("paired"), this.read("strangers")]);
    for (const { platform, allowlist } of this.adapters) {
      const anyPaired = this.paired.some((user) => platformOf(user) === platform);
      if (allowlist?.users.length === 0 && allowlist.roles.length === 0 && !anyPaired) this.issueCode(platform);
    }
  }

  admits(platform: string, sender: Incoming["sender"]): boolean {
    const { users = [], roles = [] } = this.adapters.find((adapter) => adapter.platform === platform)?.allowlist ?? {};
    const isListed = users.includes(sender.id) || sender.roles?.some((role) => roles.includes(role));
    return isListed || this.paired.includes(`${platform}:${sender.id}`);
  }

  async check({ chat, sender, text, isTrusted, isOverheard }: Incoming): Promise<Admission> {
    const platform = platformOf(chat);
    const user = `${platform}:${sender.id}`;
    if (isTrusted || this.admits(platform, sender)) return { allowed: true };
    if (isOverheard) return { allowed: false };

    const guess = /^\/pair\s+(.+)$/i.exec(text.trim())?.[1];
    if (guess && this.codes.has(platform)) return this.pair(platform, user, guess);
    if (this.told.includes(user) || !this.mayNotify()) return { allowed: false };
    this.told = [...this.told, user].slice(-REMEMBERED_STRANGERS);
    const { store, log } = this.parts;
    // At worst they are told again after a restart, which is better than their message holding up the platform.
    await store.write("strangers", this.told).catch((err) => log.error({ err }, "A stranger was not noted"));
    const pairing = this.codes.has(platform) ? " Or send /pair <code>, with the code from the bot's console." : "";
    const setting = `${platform.toUpperCase()}_ALLOWED_USERS`;
    return {
      allowed: false,
      notice: `This bot is private. Your id is ${sender.id}. Its owner can add that to ${setting} and restart it.${pairing}`,
    };
  }

  private async pair(platform: string, user: string, guess: string): Promise<Admission> {
    const issued = this.codes.get(platform);
    // Guesses beyond the limit on notices are not even looked at.
    if (!issued || !this.mayNotify()) return { allowed: false };
    const isExpired = Date.now() > issued.expires;
    if (!isExpired && guess.toUpperCase().replace(/[^A-Z\d]/g, "") === issued.code) {
      this.codes.delete(platform);
      await this.parts.store.write("paired", [...this.paired, user]).catch((error) => {
        this.codes.set(platform, issued);
        throw error;
      });
      this.paired.push(user);
      this.parts.log.info({ user }, "Paired");
      return { allowed: true };
    }
    if (isExpired || ++issued.guesses >= GUESSES_PER_CODE) this.issueCode(platform);
    return { allowed: false, notice: "That code is wrong or has expired. Use the newest one on the bot's console." };
  }

  private issueCode(platform: string): void {
    const code = Array.from({ length: CODE_LENGTH }, () => CODE_ALPHABET[randomInt(CODE_ALPHABET.length)]).join("");
    this.codes.set(platform, { code, expires: Date.now() + CODE_LIFE_MS, guesses: 0 });
    const minutes = CODE_LIFE_MS / 60_000;
    this.parts.log.print(`Nobody may use the ${platform} bot yet. Within ${minutes} minutes, send it: /pair ${code}`);
  }

  private mayNotify(): boolean {
    const minute = Math.floor(Date.now() / 60_000);
    if (minute !== this.notices.minute) this.notices = { minute, sent: 0 };
    return ++this.notices.sent <= NOTICES_PER_MINUTE;
  }

  private async read(key: string): Promise<string[]> {
    return (await this.parts.store.read(key, z.array(z.string())).catch(skipDamaged)) ?? [];
  }
}
