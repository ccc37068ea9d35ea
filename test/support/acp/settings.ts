import { fileURLToPath } from "node:url";
import { SHORT_LIVED } from "../bot.ts";
import type { FakeModel } from "../fake-model.ts";

/** Settings under which the fake agent does the work and judges it, with no model of Goalpost's own. */
export const fakeAgent =
  (quirks = "") =>
  (model: FakeModel) => ({
    GOALPOST_MODEL: undefined,
    OPENAI_API_KEY: undefined,
    OPENAI_BASE_URL: undefined,
    GOALPOST_AGENT: "acp",
    GOALPOST_AGENT_COMMAND: `'${process.execPath}' ${SHORT_LIVED.join(" ")} '${fileURLToPath(new URL("agent.mjs", import.meta.url))}'`,
    GOALPOST_AGENT_VARIABLES: "FAKE_MODEL_KEY",
    FAKE_MODEL_URL: model.url,
    FAKE_MODEL_KEY: model.options.key ?? "",
    FAKE_QUIRKS: quirks,
  });
