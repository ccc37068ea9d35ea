import type { Harm } from "../../goal/goal.ts";
import { someOf } from "../../goal/views/phrases.ts";
import { code, literal } from "../../util/markdown.ts";
import { fingerprint } from "../../util/text.ts";
import type { Author, Checkpoints, Losses } from "../../workspace/checkpoints/types.ts";
import type { Keeper } from "./keeper.ts";
import { describeLosses, isMendable } from "./wording.ts";

const MAX_NAMED = 50;
const NONE: Losses = { files: [], history: [] };

/** Tells the user what happened to the things that no diff shows: ignored files, git's history, hooks and config. */
export class Safeguards {
  /** The checkpoints of the folder that is being watched. */
  private watched: Checkpoints | undefined;

  constructor(private readonly keeper: Keeper) {}

  /** Takes back what commands did to git's hooks and config. Without `keepsWatch`, later changes are the user's. */
  async guardGit(keepsWatch: boolean): Promise<void> {
    const checkpoints = await this.keeper.open();
    // A background process keeps the watch on, and the chat may have moved to another folder since.
    if (this.watched && this.watched !== checkpoints) await this.guard(this.watched, false);
    this.watched = keepsWatch ? checkpoints : undefined;
    await this.guard(checkpoints, keepsWatch);
  }

  get isWatching(): boolean {
    return this.watched !== undefined;
  }

  private async guard(checkpoints: Checkpoints, keepsWatch: boolean): Promise<void> {
    const { keeper } = this;
    const result = await checkpoints.guardGit(keepsWatch).catch((err) => {
      keeper.log.warn({ err, folder: keeper.folder.path }, "Git's hooks and config were not checked");
    });
    if (!result) return;
    const { names, failed, saved } = result;
    const { takenBack = [], notTakenBack = [] } = keeper.state;
    const freshFailures = failed.filter((name) => !notTakenBack.includes(name));
    if (names.length + freshFailures.length === 0) return;
    // A gate may install its hook on every run, and once is enough to say so.
    const isNews = keeper.goal?.status !== "active" || names.some((name) => !takenBack.includes(name));
    const copies = saved ? ` If you want the change, copy it from ${code(saved)}.` : "";
    const notice = `Git's hooks or config changed while a command ran. They can run programs outside the sandbox, \
so I took the change back: ${someOf(names)}.${copies}`;
    await keeper.store(
      {
        takenBack: [...new Set([...takenBack, ...names])].slice(-MAX_NAMED),
        notTakenBack: [...notTakenBack, ...freshFailures].slice(-MAX_NAMED),
        tellsOfGuard: true,
      },
      {
        notice: names.length > 0 && isNews ? notice : undefined,
        alert: freshFailures.length > 0 ? `⚠ ${literal(describeFailures(freshFailures))}` : undefined,
      },
    );
  }

  /** A goal may never reach a receipt, and a message has none, so a loss is also told when its turn ends. */
  async tellOfLosses({ id, kind, turn }: Author): Promise<void> {
    const { keeper } = this;
    const losses = (await this.losses(id)) ?? NONE;
    const { warnings } = describeLosses(losses);
    const toldOfLosses = fingerprint(warnings.join());
    if (warnings.length === 0 || toldOfLosses === keeper.state.toldOfLosses) return;
    const undo = kind === "goal" ? `/undo ${turn}` : "/undo";
    const advice = keeper.goal?.status === "active" ? `send /stop, then ${undo}` : `send ${undo}`;
    const lines = warnings.map((warning) => `⚠ ${literal(warning)}`);
    if (isMendable(losses)) lines.push(`To take the turn back, ${advice}.`);
    await keeper.store({ toldOfLosses }, { notice: lines.join("\n") });
  }

  /** What the receipt and /diff say. */
  async harm(): Promise<Harm | undefined> {
    const found = await this.losses();
    const losses = found ?? NONE;
    const { warnings, notes } = describeLosses(losses);
    if (!found) warnings.push("Not checked: whether ignored files or git's history were lost. The log says why.");
    const { takenBack = [], notTakenBack = [] } = this.keeper.state;
    if (notTakenBack.length > 0) warnings.push(describeFailures(notTakenBack));
    if (takenBack.length > 0)
      notes.push(`Changes to git's hooks or config were taken back: ${someOf(takenBack, String)}.`);
    return warnings.length + notes.length > 0 ? { warnings, notes, isMendable: isMendable(losses) } : undefined;
  }

  /** Undefined if the comparison fails. */
  private async losses(authorId?: string): Promise<Losses | undefined> {
    const { keeper } = this;
    if (!keeper.state.baseline) return NONE;
    return (await keeper.open()).losses(authorId).catch((err) => {
      keeper.log.warn({ err, folder: keeper.folder.path }, "Ignored files and git's history were not compared");
      return undefined;
    });
  }
}

function describeFailures(names: readonly string[]): string {
  return `Changes to git's hooks or config could not be taken back. Check them before you run git: ${someOf(names, String)}.`;
}
