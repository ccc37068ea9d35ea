import type { Json } from "../model/types.ts";
import type { FakeGitHub } from "./fake-github.ts";
import { type Answer, type Call, invalid, NOT_FOUND, page, type Routes } from "./github-http.ts";

export type ReviewState = "APPROVED" | "CHANGES_REQUESTED" | "COMMENTED" | "DISMISSED" | "PENDING";

export interface Place {
  path?: string;
  line?: number;
  /** A comment on a line, or its id. */
  replyTo?: number | { id: number };
  /** The line has changed since, so that only `original_line` has its number. */
  isOutdated?: boolean;
  /** The review that it is part of. By default it gets an empty one of its own, as on GitHub. */
  review?: { id: number };
}

type List = "comments" | "reviews" | "lines";

const ANCHORS = { comments: "issuecomment-", reviews: "pullrequestreview-", lines: "discussion_r" };

/** The three lists of what people say. An entry that a test has pushed without a `number` is on every pull request. */
export class FakeComments {
  readonly lists: Record<List, Json[]> = { comments: [], reviews: [], lines: [] };
  private readonly resolved = new Set<number>();
  private seconds = 0;

  constructor(private readonly github: FakeGitHub) {}

  say(number: number, login: string, body: string, { path, line = 1, replyTo, isOutdated, review }: Place = {}) {
    if (!path && !replyTo) return this.add("comments", number, login, { body });
    const first = replyTo && this.firstOf(replyTo);
    const place = first
      ? { path: first.path, line: first.line, original_line: first.original_line, in_reply_to_id: first.id }
      : { path, line: isOutdated ? null : line, original_line: line };
    const { id } = review ?? this.review(number, login, "COMMENTED");
    return this.add("lines", number, login, { body, ...place, pull_request_review_id: id });
  }

  review(number: number, login: string, state: ReviewState, body = "") {
    return this.add("reviews", number, login, { body, state });
  }

  resolve(comment: number | { id: number }) {
    this.resolved.add(this.firstOf(comment).id);
  }

  on(list: List, number: number): Json[] {
    const isPull = Boolean(this.github.pulls[number - 1]);
    const entries = this.lists[list].filter((each) => (each.number === undefined ? isPull : each.number === number));
    return entries.map((each) => this.view(list, each, number));
  }

  /** As GraphQL has them. */
  threads(number: number) {
    return this.on("lines", number)
      .filter((each) => !each.in_reply_to_id)
      .map(({ id, node_id }) => ({ isResolved: this.resolved.has(id), comments: { nodes: [{ id: node_id }] } }));
  }

  get routes(): Routes {
    const { github } = this;
    const post = ({ key, body, only }: Call, list: List, place?: Place): Answer => {
      only("body");
      if (!github.pulls[Number(key) - 1]) return NOT_FOUND;
      if (!body.body || body.body.length > 65_536) return invalid({ field: "body", code: "invalid" });
      // A personal token's comment appears as its owner's.
      return [201, this.view(list, this.say(Number(key), github.owner, body.body, place), Number(key))];
    };
    return {
      "GET /issues/:key/comments": (call) => page(call, this.on("comments", Number(call.key))),
      "GET /pulls/:key/reviews": (call) => page(call, this.on("reviews", Number(call.key))),
      "GET /pulls/:key/comments": (call) => page(call, this.on("lines", Number(call.key))),
      "POST /issues/:key/comments": (call) => post(call, "comments"),
      "POST /pulls/:key/comments/:subkey/replies": (call) => {
        const first = this.on("lines", Number(call.key)).find(({ id }) => id === Number(call.subkey));
        if (first?.in_reply_to_id) return invalid("Replies to replies are not supported");
        return first ? post(call, "lines", { replyTo: first }) : NOT_FOUND;
      },
      "GET /assignees/:key": ({ key }) => (github.roles[key] ? [204, undefined] : NOT_FOUND),
      "GET /collaborators/:key/permission": ({ key }) => {
        if (!github.rights.push) return [403, { message: "Must have push access to view collaborator permission." }];
        if (key === "Copilot") return [404, { message: "Copilot is not a user" }];
        return [200, { permission: github.roles[key] ?? (isBot(key) ? "none" : "read") }];
      },
    };
  }

  private firstOf(comment: number | { id: number }): Json {
    const wanted = typeof comment === "number" ? comment : comment.id;
    const found = this.lists.lines.find(({ id }) => id === wanted);
    return found.in_reply_to_id ? this.firstOf(found.in_reply_to_id) : found;
  }

  private add(list: List, number: number, login: string, fields: Json) {
    const id = Math.max(0, ...this.lists[list].map((each) => each.id)) + 1;
    const entry = { id, number, user: { login }, at: this.now(), ...fields };
    this.lists[list].push(entry);
    return entry;
  }

  private now() {
    return new Date(Date.UTC(2030, 0, 1, 0, 0, ++this.seconds)).toISOString();
  }

  private view(list: List, entry: Json, number: number) {
    entry.at ??= this.now();
    const { at, number: _number, user, ...fields } = entry;
    const usual = {
      comments: { created_at: at },
      reviews: { state: "COMMENTED", ...(entry.state !== "PENDING" && { submitted_at: at }) },
      lines: { created_at: at, path: "total.txt", line: 1, diff_hunk: "@@ -1 +1 @@\n-wrong\n+right" },
    }[list];
    return {
      ...usual,
      node_id: `${list}_${entry.id}`,
      html_url: `${this.github.url}/ada/shop/pull/${number}#${ANCHORS[list]}${entry.id}`,
      user: user && { type: isBot(user.login) ? "Bot" : "User", ...user },
      ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
    };
  }
}

function isBot(login: string) {
  return login === "Copilot" || login.endsWith("[bot]");
}
