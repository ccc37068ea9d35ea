import { rmSync, writeFileSync } from "node:fs";
import { bytesOf, type Difference, type Entry, type Repository, readable } from "./repository.ts";
import type { Separated, Span } from "./types.ts";

/** One file that the user has changed, as the changes go by. */
interface Track {
  first: Entry;
  now: Entry;
  /** The file as it would be without the user's changes; and the same for each version that the folder has had. */
  agents: Entry;
  seen: Map<Entry, Entry>;
}

/** Divides the changes from `from` to `now`. Those within the spans are the agent's, and all others are the user's. */
export async function separate(
  repository: Repository,
  spans: readonly Span[],
  from: string,
  now: string,
): Promise<Separated> {
  const gaps: Difference[][] = [];
  for (const [index, end] of [from, ...spans.map(({ to }) => to)].entries())
    gaps.push(await repository.differences(end, spans[index]?.from ?? now));
  const touched = new Set(gaps.flat().map(({ name }) => name));
  if (touched.size === 0) return { base: from, agents: now, users: [], shared: [], touched: [] };

  const tracks = new Map<string, Track>();
  const follow = async (step: Difference, isAgents: boolean): Promise<void> => {
    const { name, before, after } = step;
    const track = tracks.get(name) ?? { first: before, now: before, agents: before, seen: new Map([[before, before]]) };
    // A version that comes back, as from a stash, is whose it was.
    if (isAgents)
      track.agents =
        after && track.seen.has(after) ? track.seen.get(after) : await replay(repository, step, track.agents);
    if (!track.seen.has(after)) track.seen.set(after, track.agents);
    tracks.set(name, { ...track, now: after });
  };
  for (const [index, gap] of gaps.entries()) {
    const span = spans[index];
    for (const step of gap) await follow(step, false);
    const steps = span ? await repository.differences(span.from, span.to) : [];
    const isUsersOwn = (name: string): boolean => tracks.has(name) && !tracks.get(name)?.agents;
    const removed = new Set(steps.filter(({ name, after }) => !after && isUsersOwn(name)).map(({ before }) => before));
    for (const step of steps) {
      // A file that the user has made stays the user's under another name.
      const isMoved = !step.before && removed.has(step.after);
      if (isMoved) touched.add(step.name);
      if (touched.has(step.name)) await follow(step, !isMoved);
    }
  }
  const differing = [...tracks].filter(([, track]) => track.agents !== track.now);
  const [users = [], shared = []] = [true, false].map((isUsers) =>
    differing.filter(([, { first, agents }]) => (agents === first) === isUsers),
  );
  return {
    base: await repository.treeWith(
      from,
      users.map(([name, track]) => [name, track.now]),
    ),
    agents: await repository.treeWith(
      now,
      differing.map(([name, { agents }]) => [name, agents]),
    ),
    users: users.map(([name]) => readable(name)),
    shared: shared.map(([name]) => readable(name)),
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
