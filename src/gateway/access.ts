import { randomInt } from "node:crypto";
import pTimeout from "p-timeout";
import { z } from "zod";
import type { Adapter, Incoming } from "../adapters/adapter.ts";
import { platformOf } from "../chat/record.ts";
import { type Store, skipDamaged } from "../store/store.ts";
import type { Parts } from "./parts.ts";

const CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const CODE_LENGTH = 8;
const CODE_LIFE_MS = 15 * 60_000;
const GUESSES_PER_CODE = 5;
const REMEMBERED_STRANGERS = 1000;
const NOTICES_PER_MINUTE = 20;
/** A paired user must still be able to send /stop while the store is down. */
const PAIRINGS_WAIT_MS = 1000;

type Admission = { allowed: true } | { allowed: false; notice?: string };

/** The users whom /pair has admitted, each as `platform:id`. */
export function readPaired(store: Store): Promise<string[]> {
  return readUsers(store, "paired");
}

export function writePaired(store: Store, users: readonly string[]): Promise<void> {
  return store.write("paired", users);
}

async function readUsers(store: Store, key: string): Promise<string[]> {
  return (await store.read(key, z.array(z.string())).catch(skipDamaged)) ?? [];
}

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
    const { store } = this.parts;
    [this.paired, this.told] = await Promise.all([readPaired(store), readUsers(store, "strangers")]);
    this.offerPairing();
  }

  async admits(platform: string, sender: Incoming["sender"]): Promise<boolean> {
    const { users = [], roles = [] } = this.adapters.find((adapter) => adapter.platform === platform)?.allowlist ?? {};
    if (users.includes(sender.id) || sender.roles?.some((role) => roles.includes(role))) return true;
    if (this.paired.length > 0) await this.dropUnpaired();
    return this.paired.includes(`${platform}:${sender.id}`);
  }

  async check({ chat, sender, text, isTrusted, isOverheard }: Incoming): Promise<Admission> {
    const platform = platformOf(chat);
    const user = `${platform}:${sender.id}`;
    if (isTrusted || (await this.admits(platform, sender))) return { allowed: true };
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

  /** `goalpost unpair` changes the store from another process. */
  private async dropUnpaired(): Promise<void> {
    const known = this.paired;
    const reading = readPaired(this.parts.store).then((stored) => {
      const gone = known.filter((user) => !stored.includes(user) && this.paired.includes(user));
      if (gone.length === 0) return;
      this.paired = this.paired.filter((user) => !gone.includes(user));
      this.told = this.told.filter((user) => !gone.includes(user));
      this.offerPairing();
    });
    await pTimeout(reading, { milliseconds: PAIRINGS_WAIT_MS }).catch(() => {});
  }

  private offerPairing(): void {
    for (const { platform, allowlist } of this.adapters) {
      const isTaken = this.codes.has(platform) || this.paired.some((user) => platformOf(user) === platform);
      if (allowlist?.users.length === 0 && allowlist.roles.length === 0 && !isTaken) this.issueCode(platform);
    }
  }

  private async pair(platform: string, user: string, guess: string): Promise<Admission> {
    const issued = this.codes.get(platform);
    // Guesses beyond the limit on notices are not even looked at.
    if (!issued || !this.mayNotify()) return { allowed: false };
    const isExpired = Date.now() > issued.expires;
    if (!isExpired && guess.toUpperCase().replace(/[^A-Z\d]/g, "") === issued.code) {
      this.codes.delete(platform);
      await writePaired(this.parts.store, [...this.paired, user]).catch((error) => {
        this.codes.set(platform, issued);
        throw error;
      });
      this.paired = [...this.paired, user];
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
}
