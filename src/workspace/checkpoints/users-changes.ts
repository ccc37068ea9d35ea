import { rmSync, writeFileSync } from "node:fs";
import { bytesOf, type Difference, type Entry, type Repository, readable } from "./repository.ts";
import type { Separated, Span } from "./types.ts";

/** Divides the changes from `from` to `now`. Those within the spans are the agent's, and all others are the user's. */
export async function separate(
  repository: Repository,
  spans: readonly Span[],
  from: string,
  now: string,
): Promise<Separated> {
  const touched = new Set<string>();
  for (const [index, end] of [from, ...spans.map(({ to }) => to)].entries()) {
    for (const { name } of await repository.differences(end, spans[index]?.from ?? now)) touched.add(name);
  }
  const changed = touched.size > 0 ? await repository.differences(from, now) : [];
  const candidates = changed.filter(({ name }) => touched.has(name));
  if (candidates.length === 0)
    return { base: from, agents: now, users: [], shared: [], touched: [...touched].map(readable) };

  const agents = new Map(candidates.map(({ name, before }) => [name, before]));
  for (const span of spans) {
    for (const step of await repository.differences(span.from, span.to)) {
      if (agents.has(step.name)) agents.set(step.name, await replay(repository, step, agents.get(step.name)));
    }
  }
  const users = candidates.filter(({ name, before }) => agents.get(name) === before);
  const shared = candidates.filter(({ name, before, after }) => ![before, after].includes(agents.get(name)));
  return {
    base: await repository.treeWith(
      from,
      users.map(({ name, after }) => [name, after]),
    ),
    agents: await repository.treeWith(now, agents),
    users: users.map(({ name }) => readable(name)),
    shared: shared.map(({ name }) => readable(name)),
    touched: [...touched].map(readable),
  };
}

/** Makes one step of the agent's on a version of the file that lacks the user's changes. */
async function replay(repository: Repository, { before, after }: Difference, entry: Entry): Promise<Entry> {
  if (entry === before || !before || !after) return after;
  // A file that the user has made stays the user's, even if the agent's formatter runs over it.
  if (!entry) return undefined;
  const versions = [entry, before, after].map((each) => each.split(" "));
  if (!versions.every(([mode]) => mode?.startsWith("100"))) return after;
  const files = ["ours", "base", "theirs"].map((name) => repository.file(`merged-${name}`));
  try {
    for (const [index, [, id = ""]] of versions.entries()) {
      const contents = await repository.git(["cat-file", "blob", id]);
      if (contents.includes("\0")) return after;
      writeFileSync(files[index] ?? "", bytesOf(contents));
    }
    // Where both have changed the same lines, the agent has built on the user's, and its version stands.
    await repository.git(["merge-file", "--theirs", ...files]);
    const [ours, base, theirs] = versions.map(([mode]) => mode);
    const id = await repository.git(["hash-object", "-w", "--no-filters", files[0] ?? ""]);
    return `${base === theirs ? ours : theirs} ${id.trim()}`;
  } finally {
    for (const file of files) rmSync(file, { force: true });
  }
}
