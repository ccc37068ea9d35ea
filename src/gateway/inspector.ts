import { tracedCalls } from "../chat/logs.ts";
import { recordKey, recordSchema } from "../chat/record.ts";
import type { TracedCall } from "../goal/trace.ts";
import { Refusal } from "../util/errors.ts";
import { Folder } from "../work/folder.ts";
import type { Gateway } from "./gateway.ts";

/**
 * What the dashboard needs of a chat that is not in the store, and so only the machine that runs the chat knows.
 * Every method takes the chat's id and JSON, and gives JSON or a Buffer of a limited size. It throws a `Refusal` for
 * what is gone, and may reject in any other way while that machine is away.
 */
export interface Inspector {
  /** What the chat does at this moment, in at most 320 characters. */
  activity(chat: string): Promise<{ text?: string; needsApproval: boolean }>;
  /** At most 60 of the tool calls so far of the running turn. Null between turns. */
  calls(chat: string): Promise<TracedCall[] | null>;
  /** The patch between two checkpoints, cut where the checkpoints cut every patch. */
  diff(chat: string, range: { before: string; after: string }): Promise<string>;
}

/** Inspects the chats of this process. It loads none into memory. */
export class LocalInspector implements Inspector {
  constructor(private readonly gateway: Pick<Gateway, "chats" | "shared">) {}

  async activity(chat: string): Promise<{ text?: string; needsApproval: boolean }> {
    const live = this.gateway.chats.peek(chat);
    return { text: live?.activity.text, needsApproval: live?.approvals.isWaiting === true };
  }

  async calls(chat: string): Promise<TracedCall[] | null> {
    const calls = this.gateway.chats.peek(chat)?.activity.calls;
    return calls ? tracedCalls(calls) : null;
  }

  async diff(chat: string, { before, after }: { before: string; after: string }): Promise<string> {
    const { shared } = this.gateway;
    const record = await shared.store.read(recordKey(chat), recordSchema);
    if (!record) throw new Refusal(`There is no chat ${chat}.`);
    return (await new Folder(chat, () => record, shared).workspace()).checkpoints.patch(before, after);
  }
}
