import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { ChangedFiles, DiffRange, TreePair } from "../../adapters/web/work-view.ts";
import { tracedCalls } from "../../chat/logs.ts";
import { type ChatRecord, emptyRecord, recordKey } from "../../chat/record.ts";
import { recordSchema } from "../../features/records.ts";
import type { GoalResult } from "../../goal/goal.ts";
import type { TracedCall } from "../../goal/trace.ts";
import { codeOf, Refusal } from "../../util/errors.ts";
import { changedSince } from "../../work/checkpoints/changed-since.ts";
import { stateSchema } from "../../work/checkpoints/state.ts";
import { KEPT_FILES, outgoingFolder } from "../../work/files/outgoing.ts";
import { visibleFolders } from "../../work/files/visible-folders.ts";
import { Folder } from "../../work/folder.ts";
import { keptRange, type Range } from "../../work/results.ts";
import type { ShownPatch } from "../../workspace/checkpoints/types.ts";
import type { ProjectWorkspace } from "../../workspace/types.ts";
import type { Gateway } from "../gateway.ts";
import { hasReceipt } from "./goal.ts";

const LISTED_CHANGES = 2000;
const LISTED_FOLDERS = 200;
const NAMED_SINCE = 10;
const SHOWN_BYTES = 1024 * 1024;
const DOWNLOADED_BYTES = 20 * SHOWN_BYTES;

/** A goal, and its folder as a record's `folder` names it, with "" for the top. The default is the chat's folder. */
export type Where = { goalId: string; result?: GoalResult; folder?: string };

/**
 * The dashboard's questions that the store cannot answer, and only the machine that runs the chat can.
 * Every method takes the chat's id and JSON, and returns JSON or a Buffer of a limited size. A method throws a
 * `Refusal` for data that is gone, and may reject with any other error while the machine is away.
 */
export interface Inspector {
  /** What the chat does at this moment, in at most 320 characters. */
  activity(chat: string): Promise<{ text?: string }>;
  /** The tool calls so far of the running turn. Null between turns. */
  calls(chat: string): Promise<TracedCall[] | null>;
  /** The first 2000 files that a goal changed, or that differ between a `pair` of its checkpoints. */
  changes(chat: string, goal: Where & { pair?: TreePair }): Promise<ChangedFiles>;
  /** The patch between two trees, for one file or all files, cut at 1 MiB, or at 20 if it is to be `whole`. */
  diff(chat: string, range: Where & DiffRange): Promise<ShownPatch>;
  /** A file that was sent to the chat, of 20 MB at most. */
  file(chat: string, file: { id: string }): Promise<Buffer>;
  /** The first 200 folders at the top of what /cd can reach. The chat need not exist yet. */
  folders(chat: string): Promise<string[]>;
}

/** Inspects the chats of this process. It loads no chat into memory. */
export class LocalInspector implements Inspector {
  constructor(private readonly gateway: Pick<Gateway, "chats" | "shared">) {}

  async activity(chat: string): Promise<{ text?: string }> {
    return { text: this.gateway.chats.peek(chat)?.activity.text };
  }

  async calls(chat: string): Promise<TracedCall[] | null> {
    const calls = this.gateway.chats.peek(chat)?.activity.calls;
    return calls ? tracedCalls(calls) : null;
  }

  async changes(chat: string, { pair, ...where }: Where & { pair?: TreePair }): Promise<ChangedFiles> {
    const { record, folder } = await this.read(chat, where);
    const workspace = await folder.workspace();
    if (pair) return listed({ trees: workspace.checkpoints, from: pair.before, to: pair.after });
    const { goalId: id, result } = where;
    const goal = record.goal?.id === id ? record.goal : undefined;
    const { baseline, off } = stateSchema.parse(goal ? record.checkpoints : {});
    if (off && !baseline) throw new Refusal(off);
    // An unfinished goal has no result yet, and is shown as its folder is now.
    const isOpen = baseline && goal?.status !== "complete";
    const changes = await listed(isOpen ? await rangeNow(workspace, baseline) : keptRange(workspace, { id, result }));
    const checked = baseline && goal && hasReceipt(goal) && goal.proof?.folder === folder.path && goal.proof.snapshot;
    const since = checked ? await changedSince(workspace.checkpoints, checked) : [];
    if (since.length === 0) return changes;
    return { ...changes, changedSince: { paths: since.slice(0, NAMED_SINCE), total: since.length } };
  }

  async diff(chat: string, { before, after, path, oldPath, whole, ...where }: Where & DiffRange): Promise<ShownPatch> {
    const workspace = await (await this.read(chat, where)).folder.workspace();
    const { goalId: id, result } = where;
    const isResult = result?.from === before && result.to === after;
    const trees = isResult ? keptRange(workspace, { id, result }).trees : workspace.checkpoints;
    const maxBytes = whole ? DOWNLOADED_BYTES : SHOWN_BYTES;
    const { diff, isCut } = await trees.shownPatch(before, after, { path, oldPath }, maxBytes);
    // Only this machine knows the values in its projects' env files.
    return { diff: this.gateway.shared.mask(diff), isCut };
  }

  async file(chat: string, { id }: { id: string }): Promise<Buffer> {
    const folder = outgoingFolder(this.gateway.shared.workspaces.home(chat));
    return readFile(join(folder, basename(id))).catch((error) => {
      if (!["ENOENT", "EISDIR", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"].includes(codeOf(error) ?? "")) throw error;
      throw new Refusal(
        `That file is gone, as a chat keeps the last ${KEPT_FILES} that it sent. Ask again with /file.`,
      );
    });
  }

  async folders(chat: string): Promise<string[]> {
    const { folder } = await this.read(chat, {});
    return (await visibleFolders(folder.root)).sort().slice(0, LISTED_FOLDERS);
  }

  private async read(chat: string, where: Pick<Where, "folder">): Promise<{ record: ChatRecord; folder: Folder }> {
    const { shared } = this.gateway;
    const record = (await shared.store.read(recordKey(chat), recordSchema)) ?? emptyRecord();
    const place = { root: record.root, folder: where.folder ?? record.folder };
    return { record, folder: new Folder(chat, () => place, shared) };
  }
}

async function rangeNow({ checkpoints }: ProjectWorkspace, baseline: string): Promise<Range> {
  const to = await checkpoints.snapshot();
  return { trees: checkpoints, from: (await checkpoints.separate(baseline, to)).base, to };
}

async function listed({ trees, from, to }: Range): Promise<ChangedFiles> {
  const files = await trees.shownChanges(from, to);
  return { before: from, after: to, files: files.slice(0, LISTED_CHANGES), total: files.length };
}
