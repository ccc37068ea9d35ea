import type { Agent } from "../agent/agent.ts";
import type { ChatHandle } from "../chat/handle.ts";
import type { Controls } from "../commands/controls.ts";
import { draft } from "../work/draft.ts";
import type { ChatParts, Shared } from "./parts.ts";
import type { Runner } from "./runner.ts";
import { pickedBy } from "./worker.ts";

type JobControls = Pick<Controls, "endEverything" | "runningBefore" | "delivered"> & { runner: Runner };

/** The chat as commands see it. */
export function controlsOf(parts: ChatParts, handle: ChatHandle, jobs: JobControls, shared: Shared): Controls {
  const { chat, port, adapter, activity } = parts;
  const { runner, ...own } = jobs;
  const { settings, models, judge } = shared;
  return {
    ...handle,
    ...own,
    tell: port.tell,
    get record() {
      return chat.record;
    },
    get activity() {
      return activity.text;
    },
    get isWorking() {
      return runner.isWorking;
    },
    setup: () => ({
      isServer: shared.mode === "server",
      hasJudge: judge !== undefined,
      withoutCost:
        whyNoCost(pickedBy(chat.record, shared).agent, "GOALPOST_PRICES") ??
        (judge && whyNoCost(judge, "GOALPOST_JUDGE_PRICES")),
      models: [...models].map(([name, { reportsCost }]) => ({ name, reportsCost })),
      agents: settings.agents.map((name) => ({
        name,
        reportsCost: pickedBy({ ...chat.record, agent: name }, shared).agent.reportsCost,
      })),
      takesFiles: adapter.takesFiles === true,
      mcp: { tools: shared.extraTools.map(({ name }) => name), notices: shared.toolNotices?.() ?? [] },
    }),
    endJob: () => runner.interrupt(),
    forgetConversation: async () => (await chat.history()).replace([]),
    judge: judge && { agent: judge, spend: (usage) => port.spend(usage) },
    draft: async (objective, usages, signal) =>
      draft(judge ?? pickedBy(chat.record, shared).agent, objective, await handle.folder.workspace(), {
        signal,
        onUsage: (usage) => {
          usages.push(usage);
          return port.spend(usage);
        },
      }),
  };
}

function whyNoCost({ reportsCost, hasOwnTools }: Agent, setting: string): string | undefined {
  if (reportsCost) return undefined;
  return hasOwnTools
    ? "A cost limit cannot be kept, since the installed agent reports no cost. Use budget: 500k."
    : `A cost limit needs prices, and the provider has reported none. Set ${setting}, or use budget: 500k.`;
}
