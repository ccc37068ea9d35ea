import { literal } from "../../util/markdown.ts";
import type { Effect, Say } from "../events.ts";
import { elapsedMs, type Goal, type Stage, type Status, type Wait } from "../goal.ts";
import { currentStep, doneSteps, positionOf } from "../plan.ts";
import { describeWait } from "../views/phrases.ts";

/** A private copy of the goal while one event is applied to it, and the effects so far. */
export class Transition {
  readonly goal: Goal;
  effects: Effect[] = [];

  constructor(
    goal: Goal,
    readonly now: number,
  ) {
    this.goal = structuredClone(goal);
    this.goal.spent.timeMs = elapsedMs(goal, now);
    this.goal.updatedAt = now;
  }

  /** Any held reply goes out with the notice. */
  say(tone: Say["tone"], markdown: string, extras: Pick<Say, "options" | "actions" | "advice"> = {}): void {
    const { options, actions, advice } = extras;
    const reply = this.goal.unsentReply || undefined;
    this.effects.push({ type: "say", tone, markdown, reply, options, actions, advice });
    this.goal.unsentReply = "";
  }

  /** Answers a request that leaves the loop running, so a held reply stays held. */
  confirm(markdown: string, actions?: Say["actions"], advice?: Say["advice"]): void {
    this.effects.push({ type: "say", tone: "alert", markdown, ...(actions && { actions, advice }) });
  }

  /** Makes one message of all that has been said so far, so that the phone buzzes once. */
  joinConfirmations(): void {
    const said = this.effects.flatMap((effect) => (effect.type === "say" ? effect.markdown : []));
    this.effects = this.effects.filter(({ type }) => type !== "say");
    this.confirm(said.join("\n"));
  }

  releaseReply(): void {
    if (this.goal.unsentReply) this.say("progress", "");
  }

  raiseRevision(change: string): void {
    this.goal.revision++;
    this.effects.push({ type: "changed", change, goal: { ...this.goal } });
  }

  changeTerms(change: string): void {
    this.goal.claimedComplete = false;
    // The doubtful result was judged under the old terms, so accepting it must not complete the goal.
    if (this.goal.cause === "doubt" && this.goal.proof) this.goal.proof.isOutdated = true;
    if (this.goal.step?.kind === "judge") this.goal.step = { kind: "check" };
    this.raiseRevision(change);
  }

  activate(step: Stage): void {
    this.enter("active", "");
    this.goal.step = step;
  }

  park(wait: Wait, tone: Say["tone"] = "info"): void {
    this.enter("waiting", wait.label);
    this.goal.wait = wait;
    this.say(tone, `⏳ Goal waiting: ${literal(describeWait(wait, this.now))}`);
  }

  /** `advice` is the part of `nextStep` that needs a chat. */
  pause(
    reason: string,
    nextStep = "Send /goal resume to go on.",
    { actions, advice = nextStep }: { actions?: Say["actions"]; advice?: string } = {},
  ): void {
    this.enter("paused", reason);
    this.say("alert", `⏸ Goal paused — ${literal(sentence(reason))} ${nextStep}${this.progress}`, {
      actions,
      advice: [advice],
    });
  }

  block(need: string): void {
    this.blockOn(need, literal(sentence(need)));
  }

  /** The agent writes a question in Markdown, as it does a reply. One of several lines may begin or end with a block. */
  ask(question: string, options?: string[]): void {
    this.blockOn(question, question.includes("\n") ? `a question:\n\n${question}\n` : sentence(question), options);
    this.goal.cause = "question";
  }

  private blockOn(need: string, markdown: string, options?: string[]): void {
    this.enter("blocked", need);
    const advice = "\nReply to this message and the goal goes on.";
    this.say("alert", `⛔ Goal blocked — ${markdown}${advice}${this.progress}`, {
      options,
      advice: [advice],
    });
  }

  /** For a plan that stops halfway: what the user has so far. */
  get progress(): string {
    const step = currentStep(this.goal);
    if (!step) return "";
    const shipping = doneSteps(this.goal).some(({ outcome }) => outcome.commit);
    return `\nIt is at ${positionOf(this.goal)}: ${literal(step.title)}${shipping ? "\n/ship pushes the steps before it, and nothing of this one." : ""}`;
  }

  enter(status: Status, reason: string): void {
    const changed = status !== this.goal.status || status === "waiting";
    // A proof that is in doubt holds only while the goal waits for the answer.
    if (this.goal.cause === "doubt") this.goal.proof = undefined;
    Object.assign(this.goal, { status, reason, step: undefined, wait: undefined, cause: undefined });
    if (!changed) return;
    this.goal.statusAt = this.now;
    this.raiseRevision(status);
  }
}

function sentence(text: string): string {
  return /[.?!…。？]\**$/.test(text) ? text : `${text}.`;
}
