import { z } from "zod";
import type { Thread } from "./forge.ts";
import type { HostedRepository } from "./repository.ts";
import { commentSchema, conversationOf, remarkOf, text } from "./shapes.ts";

/** Of 100 threads each, which covers the longest list of comments that is read. */
const MAX_PAGES = 30;
const THREADS = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved comments(first: 1) { nodes { id } } }
    }
  } }
}`;

const whole = z.number().nullish();
const lineSchema = commentSchema.extend({
  node_id: z.string(),
  in_reply_to_id: whole,
  pull_request_review_id: whole,
  path: z.string(),
  line: whole,
  original_line: whole,
  diff_hunk: text,
});
const reviewThreads = z.object({
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: text }),
  nodes: z.array(
    z.object({ isResolved: z.boolean(), comments: z.object({ nodes: z.array(z.object({ id: z.string() })) }) }),
  ),
});
const threadsSchema = z.object({ repository: z.object({ pullRequest: z.object({ reviewThreads }) }) });

/** A thread's id is that of its first comment, which is what a reply names. */
export async function threadsOf(repository: HostedRepository, number: number): Promise<Thread[]> {
  const { client, route } = repository;
  const comments = await repository.comments(number);
  const lines = await client.list(`${route}/pulls/${number}/comments`, lineSchema);
  // Read after the lines, so that it has the review of each.
  const reviews = await repository.reviews(number);
  const unsubmitted = new Set<unknown>(reviews.flatMap(({ id, state }) => (state === "PENDING" ? id : [])));
  const resolved = lines.length > 0 ? await resolvedComments(repository, number) : new Set();
  const threads = new Map<string, Thread>();
  for (const comment of lines.filter((each) => !unsubmitted.has(each.pull_request_review_id))) {
    const id = String(comment.in_reply_to_id ?? comment.id);
    const place = {
      path: comment.path,
      line: comment.line ?? comment.original_line ?? undefined,
      hunk: comment.diff_hunk ?? "",
    };
    const thread = threads.get(id) ?? { id, place, isResolved: resolved.has(comment.node_id), remarks: [] };
    thread.remarks.push(remarkOf("line", comment));
    threads.set(id, thread);
  }
  return [conversationOf(comments, reviews), ...threads.values()];
}

/** The node ids of the comments that start a resolved thread. Only GraphQL knows them. */
async function resolvedComments({ client, name: fullName }: HostedRepository, number: number): Promise<Set<string>> {
  const [owner, name] = fullName.split("/");
  const ids = new Set<string>();
  let after: string | null | undefined;
  for (let page = 1; page <= MAX_PAGES; page++) {
    const { repository } = await client.graphql(THREADS, { owner, name, number, after }, threadsSchema);
    const { nodes, pageInfo } = repository.pullRequest.reviewThreads;
    for (const { isResolved, comments } of nodes) if (isResolved) for (const { id } of comments.nodes) ids.add(id);
    if (!pageInfo.hasNextPage) break;
    after = pageInfo.endCursor;
  }
  return ids;
}
