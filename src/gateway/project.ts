import type { Adapter } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { countModelCall } from "../loop/in-turn.ts";
import { countedTokens } from "../model/model.ts";
import type { ChatPort } from "../work/chat-port.ts";
import { GoalCheckpoints } from "../work/checkpoints/index.ts";
import { IncomingFiles } from "../work/files/incoming.ts";
import { OutgoingFiles } from "../work/files/outgoing.ts";
import { Folder } from "../work/folder.ts";
import type { Project } from "../work/job.ts";
import type { Shared } from "./parts.ts";

/** The chat as work sees it. */
export function portOf(chat: Chat, counters: Shared["counters"]): ChatPort {
  return {
    state: () => chat.record,
    traces: (limit) => chat.traces(limit),
    tell: (markdown, file) => chat.tell(markdown, file),
    spend(usage, goalId) {
      counters.modelCalls++;
      counters.tokens += countedTokens(usage);
      // The tokens are spent whether or not this write succeeds.
      chat.defer((edit) => countModelCall(edit, usage, goalId));
      return chat.update(() => {});
    },
    saveCheckpoints: (goalId, next, { notice, alert, report }) =>
      chat.update((edit) => {
        if (edit.record.goal?.id !== goalId) return;
        edit.record.checkpoints = next(edit.record.checkpoints);
        if (notice) edit.post(notice, { tone: "info" });
        if (alert) edit.post(alert);
        if (report) edit.apply(report);
      }),
  };
}

export function projectOf(chat: Chat, port: ChatPort, adapter: Adapter, shared: Shared): Project {
  const folder = new Folder(chat.id, () => chat.record, shared);
  return {
    folder,
    checkpoints: new GoalCheckpoints(port, folder, shared.log),
    incoming: new IncomingFiles(port, folder, adapter, shared),
    defaults: shared.defaultsOf(folder),
    outgoing: new OutgoingFiles(port, folder, shared.mask),
  };
}
