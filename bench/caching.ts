import { call, type Options } from "../test/support/fake-model.ts";
import { inputTokens } from "../test/support/model/request.ts";
import { Rig, type Row } from "./rig.ts";

const STEPS = 40;
const TOLERANCE = 0.1;

export async function caching(): Promise<Row[]> {
  const automatic = await billed("automatic", {});
  const compare = (name: string, tokens: number): Row => [
    `The same with ${name}`,
    `${tokens} tokens; ${(tokens / automatic).toFixed(2)}x`,
    "within 10%",
    Math.abs(tokens / automatic - 1) <= TOLERANCE,
  ];
  return [
    [`Uncached input of a ${STEPS}-step goal, with automatic caching`, `${automatic} tokens`],
    compare("opt-in caching through a router", await billed("opt-in", { GOALPOST_MODEL: "anthropic/claude-sonnet-5" })),
    compare("opt-in caching on Anthropic's API", await billed("opt-in", { GOALPOST_MODEL_API: "messages" })),
    ["The same with no cache", `${await billed(undefined, {})} tokens`],
  ];
}

/** The uncached input tokens of a goal, as the provider counts them. */
function billed(mode: Options["caching"], env: Record<string, string>): Promise<number> {
  return Rig.use(env, async (rig) => {
    Object.assign(rig.model.options, { record: true, caching: mode });
    const steps = Array.from({ length: STEPS }, (_, step) =>
      call("shell", { command: `seq ${step + 1}000 ${step + 1}999` }),
    );
    rig.model.script("agent", ...steps, "Done.");
    await rig.start();
    await rig.ask(rig.telegram.openChat(), "/goal Make the tests pass", /^✓/);
    return rig.model.requests.reduce((sum, seen) => sum + inputTokens(seen) - (seen.cache?.cached ?? 0), 0);
  });
}
