import { z } from "zod";
import { type Store, skipDamaged } from "../store/store.ts";
import { Locks } from "../util/locks.ts";
import { type Survey, surveySchema } from "./survey.ts";

/** The projects whose checks are being tried now. */
const trials = new Locks();

/** What is stored of a project's found checks. All checkouts of a repository share it, so tasks need no trial of their own. */
export class ProjectChecks {
  private isSkipped = false;

  /** `places` names the project: by its repository if it has one, and by its folder. */
  constructor(
    private readonly store: Store,
    private readonly machine: string,
    private readonly places: () => string[],
  ) {}

  read(): Promise<Survey | undefined> {
    return this.store.read(this.key, surveySchema).catch(skipDamaged);
  }

  write(survey: Survey): Promise<void> {
    return this.store.write(this.key, survey);
  }

  /** The same project, wherever the chat goes from now on. */
  pinned(): ProjectChecks {
    const places = this.places();
    return new ProjectChecks(this.store, this.machine, () => places);
  }

  /** Finds nothing for this chat while the program runs, and stores nothing of that. */
  skip(): void {
    this.isSkipped = true;
  }

  async areOff(): Promise<boolean> {
    if (this.isSkipped) return true;
    const marks = this.places().map((place) => this.store.read(offKeyOf(place), z.boolean()).catch(skipDamaged));
    return (await Promise.all(marks)).includes(true);
  }

  /** Either way, the last trial is forgotten. */
  async turn(state: "on" | "off"): Promise<void> {
    for (const key of this.places().map(offKeyOf))
      await (state === "off" ? this.store.write(key, true) : this.store.remove(key));
    await this.store.remove(this.key);
  }

  get areBeingTried(): boolean {
    return trials.isHeld(this.key);
  }

  /** Runs `work` once no other chat is trying this project's checks. */
  inTurn<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    return trials.hold(this.key, signal, work);
  }

  /** Another machine has other tools, and so needs a trial of its own. */
  private get key(): string {
    return `checks:${this.machine}:${this.places()[0]}`;
  }
}

function offKeyOf(place: string): string {
  return `checks-off:${place}`;
}
