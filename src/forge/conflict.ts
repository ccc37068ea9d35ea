import { Checkout } from "./checkout.ts";
import { type ShipmentContext, withMirror } from "./context.ts";
import { type Feedback, quoteOf } from "./feedback.ts";
import type { Shipment } from "./state.ts";

/** `base` and `tip` are the newest commits of the default branch and of the goal's branch. */
export interface Conflict extends Feedback {
  base: string;
  tip: string;
}

/** Git decides, since hosts also report a pull request as unmergeable while it is being checked or is a draft. */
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

/** Makes the new base the goal's start, so that other people's changes count as neither work nor tampering. */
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
