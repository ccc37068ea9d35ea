import { z } from "zod";
import type { Quote } from "../../goal/goal.ts";
import { bothEnds, oneLine } from "../../util/text.ts";
import { unlessMissing } from "../api.ts";
import { OWN_COMMENT, type Pull, type Pulls } from "../pulls.ts";

const TEXT_LENGTH = 2000;
const FAILED = ["failure", "error", "timed_out"];

const text = z.string().nullish();
const user = z.object({ login: z.string() });
const remarksSchema = z.array(
  z.object({
    id: z.number(),
    user: user.nullish(),
    body: text,
    state: text,
    path: text,
    line: z.number().nullish(),
    diff_hunk: text,
  }),
);
type Remark = z.infer<typeof remarksSchema>[number] & { key: string };
const statusSchema = z.object({
  statuses: z
    .array(z.object({ context: z.string(), state: text, status: text, description: text, target_url: text }))
    .nullish(),
});
const runsSchema = z.object({
  check_runs: z.array(
    z.object({
      name: z.string(),
      conclusion: text,
      details_url: text,
      output: z.object({ title: text, summary: text, text }).nullish(),
    }),
  ),
});

/** Feedback without a `quote` needs no work, and is only noted as handled. */
export interface Feedback {
  key: string;
  quote?: Quote;
}

export async function failedChecks({ api, route }: Pulls, { head: { sha } }: Pull): Promise<Feedback[]> {
  // A token may lack the right for one kind of check, and the comments should still be read.
  const { statuses } =
    (await api.read(`${route}/commits/${sha}/status?per_page=100&limit=50`, statusSchema).catch(unlessMissing)) ?? {};
  const runs =
    api.kind === "github"
      ? await api.read(`${route}/commits/${sha}/check-runs?per_page=100`, runsSchema).catch(unlessMissing)
      : undefined;
  const checks = [
    ...(statuses ?? []).map(({ context, state, status, description, target_url }) => ({
      name: context,
      result: state ?? status,
      said: [description, target_url],
    })),
    ...(runs?.check_runs ?? []).map(({ name, conclusion, output, details_url }) => ({
      name,
      result: conclusion,
      said: [output?.title, output?.summary, output?.text, details_url],
    })),
  ];
  return checks
    .filter(({ result }) => FAILED.includes(result ?? ""))
    .map(({ name, said }) => ({
      key: `check ${sha.slice(0, 12)} ${oneLine(name, 80)}`,
      quote: quoteOf(`the check ${name} failed`, said),
    }));
}

/** Anyone can comment on a public repository, so only comments from users with write access count. */
export async function newComments(pulls: Pulls, { number }: Pull, handled: readonly string[]): Promise<Feedback[]> {
  const { api, route } = pulls;
  const read = async (kind: string, path: string): Promise<Remark[]> =>
    (await api.list(route + path, remarksSchema))
      .map((each) => ({ ...each, key: `${kind} ${each.id}` }))
      .filter(({ key, state }) => !handled.includes(key) && state !== "PENDING");
  const reviews = await read("review", `/pulls/${number}/reviews`);
  const remarks = [...(await read("comment", `/issues/${number}/comments`)), ...reviews];
  const inline =
    api.kind === "github"
      ? [`/pulls/${number}/comments`]
      : reviews.map(({ id }) => `/pulls/${number}/reviews/${id}/comments`);
  for (const path of inline) remarks.push(...(await read("line", path)));
  const rights = new Map<string, boolean>();
  const feedback: Feedback[] = [];
  for (const { key, user, body, state, path, line, diff_hunk: hunk } of remarks) {
    const login = body?.trim() && state !== "APPROVED" && !body.startsWith(OWN_COMMENT) ? user?.login : undefined;
    if (login && !rights.has(login)) rights.set(login, await mayWrite(pulls, login));
    const where = path ? ` on ${path}${line ? `:${line}` : ""}` : "";
    const parts = [body, hunk?.split("\n").slice(-4).join("\n")];
    const quote = login && rights.get(login) ? quoteOf(`${login} commented${where}`, parts) : undefined;
    feedback.push({ key, quote });
  }
  return feedback;
}

async function mayWrite({ api, route }: Pulls, login: string): Promise<boolean> {
  const right = await api
    .read(`${route}/collaborators/${encodeURIComponent(login)}/permission`, z.object({ permission: z.string() }))
    .catch(unlessMissing);
  if (right || api.kind === "github") return ["owner", "admin", "write"].includes(right?.permission ?? "");
  // Gitea shows permissions only to a repository's admins, but its possible assignees are the users who may write.
  return (await api.read(`${route}/assignees`, z.array(user))).some((each) => each.login === login);
}

export function quoteOf(source: string, parts: readonly (string | null | undefined)[], length = TEXT_LENGTH): Quote {
  return { source: oneLine(source, 200), text: bothEnds(parts.filter(Boolean).join("\n"), length) };
}
