import { Bot } from "../../test/support/bot.ts";
import { startRelay } from "../../test/support/relay.ts";
import type { Faults } from "./faults.ts";
import type { Random } from "./random.ts";

export const LEASE_SECONDS = 6;
/** Long enough for the gateway to end the lease, and for a user to move a chat away. */
const PAST_THE_LEASE_MS = (LEASE_SECONDS + 6) * 1000;
const PERCENT_PAST_THE_LEASE = 15;

/** A machine, with a link of its own to the store. Its model has its name, which shows who asks. */
export class ChaosMachine {
  /** Killed or cut off, and not yet let back. */
  isDown = false;
  private severed: { far: { destroy(): void } }[] = [];
  private logStart = 0;
  private timer: NodeJS.Timeout | undefined;

  private constructor(
    readonly name: string,
    readonly bot: Bot,
    private readonly link: Awaited<ReturnType<typeof startRelay>>,
  ) {}

  static async create(name: string, store: string, env: Bot["env"]): Promise<ChaosMachine> {
    const link = await startRelay(store);
    const own = { GOALPOST_WORKSPACE: undefined, GOALPOST_STORE_URL: link.url, GOALPOST_MODEL: name };
    return new ChaosMachine(name, new Bot({ ...env, ...own }), link);
  }

  get hasExitedByItself(): boolean {
    return typeof this.bot.process?.exitCode === "number";
  }

  start(): void {
    this.logStart = this.bot.stderr.length;
    this.bot.start(["machine", "--name", this.name]);
  }

  async kill(random: Random): Promise<void> {
    await this.bot.stop("SIGKILL");
    this.comeBack(random.percent(PERCENT_PAST_THE_LEASE) ? PAST_THE_LEASE_MS : 0, () => this.start());
  }

  /** Its connections are reset, go silent, or cannot be made again until the lease is over. */
  breakLink(random: Random, faults: Faults): void {
    // One that cannot open the store at its start says so and exits.
    if (!this.bot.stderr.includes("Commands run", this.logStart)) return;
    const kind = faults.injected["long cut"] ? random.pick(["reset", "silence", "long cut"]) : "long cut";
    faults.note(kind);
    // The server's keep-alive would end the last ones in time. Otherwise they would use up its connections.
    for (const { far } of this.severed) far.destroy();
    this.severed = kind === "reset" ? this.link.resetClientSide() : this.link.silence();
    if (kind !== "long cut") return;
    this.link.cut();
    this.comeBack(PAST_THE_LEASE_MS, this.link.restore);
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    await this.bot.stop("SIGKILL");
    await this.bot.close();
    this.link.cut();
  }

  private comeBack(afterMs: number, restore: () => unknown): void {
    this.isDown = true;
    this.timer = setTimeout(async () => {
      await restore();
      this.isDown = false;
    }, afterMs);
  }
}
