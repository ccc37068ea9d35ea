import { relative } from "node:path";
import type { Adapter } from "../adapters/adapter.ts";
import type { Chat } from "../chat/chat.ts";
import { proposeNote } from "../chat/proposed-notes.ts";
import type { ChatRecord } from "../chat/record.ts";
import { parseRemote } from "../forge/address.ts";
import { repositoryAt } from "../forge/state.ts";
import { countModelCall } from "../loop/in-turn.ts";
import { countedTokens } from "../model/model.ts";
import { ProjectChecks } from "../project/stored.ts";
import type { ChatPort } from "../work/chat-port.ts";
import { GoalCheckpoints } from "../work/checkpoints/index.ts";
import { IncomingFiles } from "../work/files/incoming.ts";
import { OutgoingFiles } from "../work/files/outgoing.ts";
import { Folder } from "../work/folder.ts";
import { ProjectNotes } from "../work/notes.ts";
import { realPath } from "../workspace/paths.ts";
import type { Activity } from "./activity.ts";
import type { ChatParts, Shared } from "./parts.ts";
import { Slot } from "./slot.ts";

export function chatPartsOf(chat: Chat, adapter: Adapter, activity: Activity, shared: Shared): ChatParts {
  const port = portOf(chat, shared.counters);
  const folder = new Folder(chat.id, () => chat.record, shared);
  const project = {
    folder,
    checkpoints: new GoalCheckpoints(port, folder, shared.log),
    incoming: new IncomingFiles(port, folder, adapter, { settings: shared.settings, mask: shared.secrets.maskOwn }),
    defaults: shared.defaultsOf(folder),
    checks: new ProjectChecks(shared.store, shared.machine, () => placesOfChecks(chat.record, folder.path, shared)),
    notes: new ProjectNotes(shared.store, () => placesOf(chat.record, folder.path, shared)),
    outgoing: new OutgoingFiles(port, folder, shared.secrets),
  };
  return { chat, adapter, activity, slot: new Slot(shared.slots), port, project };
}

/** All checkouts of a repository share its notes, on any machine. */
function placesOf(record: ChatRecord, path: string, { settings, machine }: Shared): string[] {
  const repository = repositoryAt(record, path);
  const identity = repository && parseRemote(repository.address, settings.git).identity;
  return [...(identity ? [identity] : []), `${machine}:${realPath(path)}`];
}

/** A subfolder has checks of its own. */
function placesOfChecks(record: ChatRecord, path: string, shared: Shared): string[] {
  const [first = "", ...rest] = placesOf(record, path, shared);
  const repository = repositoryAt(record, path);
  return repository ? [`${first}:${relative(repository.path, realPath(path))}`, ...rest] : [first];
}

/** The chat as `work/` sees it. */
function portOf(chat: Chat, counters: Shared["counters"]): ChatPort {
  return {
    state: () => chat.record,
    traces: (limit) => chat.traces(limit),
    tell: (markdown, file) => chat.tell(markdown, file),
    proposeNote: (text, places) => chat.update((edit) => proposeNote(edit, text, places)),
    spend(usage, goalId) {
      counters.modelCalls++;
      counters.tokens += countedTokens(usage);
      // The tokens are spent whether or not this write succeeds.
      chat.defer((edit) => countModelCall(edit, usage, goalId));
      return chat.update(() => {});
    },
    report: (report) => chat.update((edit) => edit.apply(report)),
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
