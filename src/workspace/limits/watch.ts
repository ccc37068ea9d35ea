import type { Log } from "../../util/log.ts";
import { code } from "../../util/markdown.ts";
import type { Mask } from "../../util/secrets.ts";
import { oneLine } from "../../util/text.ts";
import { send } from "../process/end-processes.ts";
import { Census, type Limits } from "./census.ts";
import { DiskWatch } from "./disk-watch.ts";
import { Machine } from "./machine.ts";
import type { Breach, Watched } from "./watched.ts";

const LOOK_MS = 50;
const COMMAND_CHARACTERS = 120;
/** How a shell reports a child that got SIGKILL. */
const KILLED = 137;
const NOUNS = { command: "command", gate: "gate", background: "background process", agent: "agent" };

export interface WatchOptions {
  dataDir: string;
  homeOf(chat: string): string;
  tell(chat: string, markdown: string): void;
  mask: Mask;
  log: Log;
  /** Lower limits, and a folder that stands for the root above /proc and /sys. */
  limits?: Partial<Limits> & { root?: string };
}

/** Ends a command that fills a disk or the memory, or starts too many processes. No timer runs without a command. */
export class Watch {
  private readonly commands = new Map<Watched, { kills: number; verdict?: Promise<string> }>();
  private readonly machine: Machine;
  private readonly census: Census;
  private readonly disks: DiskWatch;
  private timer?: NodeJS.Timeout;

  constructor(private readonly options: WatchOptions) {
    this.machine = new Machine(options.limits?.root);
    this.census = new Census(this.machine, options.limits);
    this.disks = new DiskWatch(options.dataDir, (watched, end) => this.convict(watched, end));
  }

  /** Called before the command starts. */
  add(watched: Watched): void {
    this.disks.add(watched, this.options.homeOf(watched.chat));
    this.commands.set(watched, { kills: this.machine.kills() });
    this.timer ??= setInterval(() => this.look().catch((err) => this.complain(err)), LOOK_MS).unref();
  }

  remove(watched: Watched): void {
    this.disks.remove(watched);
    this.commands.delete(watched);
    if (this.commands.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
    this.census.rest();
  }

  /** For a command whose processes have ended: the limit that it broke and what was done, in words for the agent. */
  async verdictOn(watched: Watched, exitCode: number | null): Promise<string | undefined> {
    const state = this.commands.get(watched);
    await this.disks.lastLook(watched).catch((err) => this.complain(err));
    if (state && (exitCode === KILLED || exitCode === null) && this.machine.kills() > state.kills) {
      const details = (): string => "Look for a leak, run fewer jobs at once, or give Goalpost's machine more memory.";
      await this.convict(watched, async () => ({ cause: "the system ran out of memory", details }));
    }
    return state?.verdict;
  }

  private async look(): Promise<void> {
    const found = this.census.look([...this.commands].flatMap(([watched, { verdict }]) => (verdict ? [] : watched)));
    if (found) {
      const { watched, members, breach } = found;
      // A leak or a fork loop would make good use of the grace that follows a SIGTERM.
      if (watched.family.leader) send(-watched.family.leader, "SIGKILL");
      for (const { pid } of members) send(pid, "SIGKILL");
      void this.convict(watched, () => watched.halt().then(() => breach));
    }
    await this.disks.look();
  }

  private async convict(watched: Watched, end: () => Promise<Breach>): Promise<void> {
    const { tell, mask, log } = this.options;
    const { chat, command, kind } = watched;
    const announce = ({ cause, details }: Breach): string => {
      log.warn({ chat, cause }, "A command was ended at a limit");
      const shown = code(oneLine(mask(command), COMMAND_CHARACTERS));
      tell(chat, mask(`⚠️ The ${NOUNS[kind]} ${shown} was ended: ${cause}. ${details(code)}`));
      return `${cause}. ${details(String)}`;
    };
    const state = this.commands.get(watched);
    if (!state) return;
    state.verdict ??= end()
      .then(announce)
      .catch((err: unknown) => {
        this.complain(err);
        return "it broke a limit on disk space, memory or processes.";
      });
    await state.verdict;
  }

  private complain(err: unknown): void {
    this.options.log.error({ err }, "The watch on commands' limits failed");
  }
}
