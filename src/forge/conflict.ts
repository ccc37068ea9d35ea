import type { ChatHandle } from "../chat/handle.ts";
import { Checkout } from "./checkout.ts";
import { type Feedback, quoteOf } from "./feedback.ts";
import { Mirror } from "./mirror.ts";
import type { Repository, Shipment } from "./state.ts";

/** `base` and `tip` are the newest commits of the default branch and of the goal's. */
export interface Conflict extends Feedback {
  base: string;
  tip: string;
}

/** Hosts also call a request unmergeable while they check it, or when it is a draft. So git decides. */
export function conflictOf(
  chat: ChatHandle,
  { address }: Repository,
  { branch }: Shipment,
  signal: AbortSignal,
): Promise<Conflict | undefined> {
  return Mirror.use(address, chat, signal, async (mirror) => {
    const name = await mirror.fetch();
    const [base, tip] = [await mirror.tipOf(name), await mirror.tipOf(branch)];
    const conflicts = base && tip ? (await mirror.merge(tip, base)).conflicts : [];
    if (!base || !tip || conflicts.length === 0) return undefined;
    const advice = `The folder is now on the newest ${name}, with the goal's work on top. Resolve the conflicts, marked with <<<<<<<, and keep what both sides meant. They are in:`;
    return {
      key: `conflict ${base.slice(0, 12)}`,
      quote: quoteOf(`it conflicts with ${name}`, [advice, ...conflicts]),
      base,
      tip,
    };
  });
}

/** The new base becomes the goal's start, so that other people's changes count neither as its work nor as tampering. */
export function moveToBase(
  chat: ChatHandle,
  { address, path, base: name }: Repository,
  { base, tip }: Conflict,
  signal: AbortSignal,
): Promise<Partial<Shipment>> {
  return Mirror.use(address, chat, signal, async (mirror) => {
    const checkout = new Checkout(path, chat, signal);
    const merged = await mirror.commit((await mirror.merge(tip, base)).tree, [base]);
    await checkout.fetch(mirror, merged);
    await checkout.resetTo(base, name);
    await chat.checkpoints.startAgain(signal);
    await checkout.git(["restore", `--source=${merged}`, "--worktree", "--", "."]);
    return { commit: tip, tree: await mirror.treeOf(tip), snapshot: undefined };
  });
}
