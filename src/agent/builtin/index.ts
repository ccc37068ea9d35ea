import type { Model } from "../../model/model.ts";
import type { Agent } from "../agent.ts";

/** Calls the model, runs the tools that it asks for, and calls it again, until it asks for none. */
export function builtinAgent(model: Model): Agent {
  return {
    get reportsCost() {
      return model.knowsCost;
    },
    // The loop loads late, so that the first poll does not wait for it.
    run: async (turn, host, signal) => (await import("./loop.ts")).runTurn({ ...host, ...turn, model, signal }),
  };
}
