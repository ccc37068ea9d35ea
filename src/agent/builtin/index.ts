import type { Model } from "../../model/model.ts";
import type { Agent } from "../agent.ts";

/** Calls the model and runs the tools that it asks for, until a reply has no tool calls. */
export function builtinAgent(model: Model): Agent {
  return {
    get reportsCost() {
      return model.knowsCost;
    },
    // The loop is imported lazily, so that it does not delay the first poll at start-up.
    run: async (turn, host, signal) => (await import("./loop.ts")).runTurn({ ...host, ...turn, model, signal }),
  };
}
