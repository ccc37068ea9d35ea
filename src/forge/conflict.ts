import { Checkout } from "./checkout.ts";
import { type ShipmentContext, withMirror } from "./context.ts";
import { type Feedback, quoteOf } from "./feedback.ts";
import type { Shipment } from "./state.ts";

/** `base` and `tip` are the newest commits of the default branch and of the goal's. */
export interface Conflict extends Feedback {
  base: string;
  tip: string;
}

/** Hosts also call a request unmergeable while they check it, or when it is a draft. So git decides. */
export function conflictOf(context: ShipmentContext): Promise<Conflict | undefined> {
  return withMirror(context, async (mirror) => {
    const name = await mirror.fetch();
    const [base, tip] = [await mirror.tipOf(name), await mirror.tipOf(context.shipment.branch)];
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
export function moveToBase(context: ShipmentContext, { base, tip }: Conflict): Promise<Partial<Shipment>> {
  const { chat, repository, signal } = context;
  return withMirror(context, async (mirror) => {
    const checkout = new Checkout(repository.path, chat, signal);
    const merged = await mirror.commit((await mirror.merge(tip, base)).tree, [base]);
    await checkout.fetch(mirror, merged);
    await checkout.resetTo(base, repository.base);
    await chat.checkpoints.start(signal);
    await checkout.git(["restore", `--source=${merged}`, "--worktree", "--", "."]);
    return { commit: tip, tree: await mirror.treeOf(tip), snapshot: undefined };
  });
}
