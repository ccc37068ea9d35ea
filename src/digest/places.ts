import type { Services } from "../chat/handle.ts";
import type { ChatRecord } from "../chat/record.ts";
import { tasks } from "../tasks/state.ts";

/** A task can start a task. */
const MAX_DEPTH = 5;

/** Where a chat stands among the others. */
export interface Place {
  /** The chat itself, then the one that started it as a task, and so on. */
  line: string[];
  /** The last of `line` that the bot can still write to, since a user may delete the topic that started a task. */
  home?: string;
  isHomePrivate: boolean;
  /** Markdown that reads well after "in". Absent unless it is a task that its parent still lists. */
  link?: string;
}

/** Returns the function that finds a chat's place. It reads each parent once. */
export function placesIn({ read }: Pick<Services, "read">): (chat: string, record: ChatRecord) => Promise<Place> {
  const parents = new Map<string, ChatRecord | undefined>();
  return async (chat, record) => {
    const line = [chat];
    let home = record.unreachable ? undefined : chat;
    let [top, link]: [ChatRecord | undefined, string | undefined] = [record, undefined];
    for (let { own } = tasks.of(top); own && !own.isTopic && line.length <= MAX_DEPTH; { own } = tasks.of(top)) {
      if (!parents.has(own.parent)) parents.set(own.parent, await read(own.parent));
      top = parents.get(own.parent);
      link ??= tasks.of(top).threads.find((thread) => thread.chat === chat)?.link;
      line.push(own.parent);
      if (!top?.unreachable) home = own.parent;
    }
    return { line, home, isHomePrivate: top?.isPrivate === true, link };
  };
}
