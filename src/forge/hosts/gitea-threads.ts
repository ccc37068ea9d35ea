import { z } from "zod";
import type { Thread } from "./forge.ts";
import type { HostedRepository } from "./repository.ts";
import { commentSchema, conversationOf, remarkOf, text } from "./shapes.ts";

/** Matches `<!-- in reply to 12:+7 -->` at the end of a comment. */
const REPLY_MARK = /\s*<!-- in reply to (\d+:[+-]\d+) -->$/;

const lineSchema = commentSchema.extend({
  path: z.string(),
  /** The line in the new file, or else 0 and the line in the old one. */
  position: z.number(),
  original_position: z.number(),
  diff_hunk: text,
  resolver: z.object({}).nullish(),
});
type Line = z.infer<typeof lineSchema>;

/**
 * Gitea's API has no threads. Its pages show the comments on one line together, and a reply there joins the review that
 * it answers. A thread's id is its first comment's with its line, such as `12:+7`, or `12:-7` for the old file.
 */
export async function threadsOf(repository: HostedRepository, number: number): Promise<Thread[]> {
  const { client, route } = repository;
  const comments = await repository.comments(number);
  const reviews = await repository.reviews(number);
  const threads = new Map<Thread, Line[]>();
  for (const review of reviews.filter(({ state, comments_count }) => state !== "PENDING" && comments_count !== 0)) {
    const lines = await client.get(`${route}/pulls/${number}/reviews/${review.id}/comments`, z.array(lineSchema));
    const byPlace = new Map<string, Thread>();
    for (const line of lines.sort((a, b) => a.id - b.id)) {
      const place = `${line.path} ${sideOf(line)}`;
      const thread = byPlace.get(place) ?? continuedBy(line, [...threads.keys()]) ?? startedBy(line);
      byPlace.set(place, thread);
      thread.isResolved ||= Boolean(line.resolver);
      threads.set(thread, [...(threads.get(thread) ?? []), line]);
    }
  }
  for (const [thread, lines] of threads)
    thread.remarks = lines
      .sort((a, b) => a.id - b.id)
      .map((line) => remarkOf("line", { ...line, body: line.body?.replace(REPLY_MARK, "") }));
  return [conversationOf(comments, reviews), ...threads.keys()];
}

/** The API can reply only with a new review on the same line. The mark keeps that in its thread once that is resolved. */
export function replyIn({ id, place }: Thread, body: string): object {
  const side = id.includes(":-") ? "old_position" : "new_position";
  return { path: place?.path, [side]: place?.line, body: `${body}\n\n<!-- in reply to ${id} -->` };
}

function sideOf({ position, original_position }: Line): string {
  return position ? `+${position}` : `-${original_position}`;
}

/** A later review of a line whose thread is resolved starts a new thread, or nobody would read it. */
function continuedBy(line: Line, threads: Thread[]): Thread | undefined {
  const onLine = threads.filter(({ id, place }) => place?.path === line.path && id.endsWith(`:${sideOf(line)}`));
  const answered = REPLY_MARK.exec(line.body ?? "")?.[1];
  return onLine.find(({ id }) => id === answered) ?? onLine.findLast(({ isResolved }) => !isResolved && !line.resolver);
}

function startedBy(line: Line): Thread {
  const place = {
    path: line.path,
    line: line.position || line.original_position || undefined,
    hunk: line.diff_hunk ?? "",
  };
  return { id: `${line.id}:${sideOf(line)}`, place, isResolved: false, remarks: [] };
}
