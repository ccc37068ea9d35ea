import { cp } from "node:fs/promises";
import { join } from "node:path";
import { someOf } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import { fingerprint, randomId } from "../../util/text.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { inspect } from "../../workspace/paths.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { isSubmodule } from "../git/graph.ts";
import { openSite, type Site } from "../git/site.ts";
import { Stage } from "../git/stage.ts";
import { forge, type Move } from "../state.ts";
import { syncSubmodules } from "./submodules.ts";

/** The name that a checkout's packs have in the chat's store. */
export function packNameOf(path: string): string {
  return `at${fingerprint(path)}`;
}

/** Resolves to what the user must be told, in plain sentences. */
export async function makeMove(site: Site, move: Move): Promise<string[]> {
  const { from, to, clone } = move;
  const pairs: [string, string][] = clone
    ? [
        [clone.head, to],
        [clone.head, clone.standing.tree],
      ]
    : [];
  await site.graph.store.keep(packNameOf(move.path), [], [[from, to], ...pairs]);
  await site.chat.update((edit) => void Object.assign(forge.in(edit), { move }));
  return finishMove(site);
}

/** Carries out the stored move, if there is one. Every step can be repeated. */
export async function finishMove(site: Site): Promise<string[]> {
  const { chat, repository } = site;
  const { move } = forge.of(chat.record);
  if (move?.path !== repository.path) return [];
  const { from, to, clone, start } = move;
  // Files that are half-way between two commits help nobody, so /stop waits for these few steps.
  const steady = await openSite({ chat, repository, signal: new AbortController().signal });
  const { graph, checkout } = steady;
  const changes = (await graph.differences(from, to)).map(({ name, after }) => [name, after] as const);
  const remarks: string[] = [];
  const switchFiles = async (stage: Stage): Promise<void> => {
    const { tree: now } = await stage.addAll();
    const wanted = now === from ? to : await graph.treeWith(now, changes);
    remarks.push(...(await saveIgnored(steady, now, wanted)));
    await stage.switchTo(now, wanted);
  };
  try {
    if (changes.length > 0) await Stage.use(steady, switchFiles);
  } catch (error) {
    // Git checks every file before it changes the first.
    if (error instanceof Refusal) await chat.update((edit) => void Object.assign(forge.in(edit), { move: undefined }));
    throw error;
  }
  if (clone) {
    const ref = quoted(`refs/heads/${clone.branch}`);
    const lines = `git rebase --quit 2>/dev/null || :
      git update-ref -m Goalpost ${ref} ${clone.head}
      git symbolic-ref HEAD ${ref}
      git reset -q`;
    await checkout.script("reset", lines);
  }
  if (clone) remarks.push(...(await moveSubmodules(site, clone.host, to)));
  await chat.update((edit) => {
    const state = Object.assign(forge.in(edit), { move: undefined });
    if (clone) state.standings[move.path] = clone.standing;
    if (!start) return;
    state.start = start;
    edit.apply({ type: "base_moved", goalId: start.goalId });
  });
  return remarks;
}

/** Git overwrites an ignored file that a commit has a version of, such as the user's `.env`. So it is copied first. */
async function saveIgnored({ chat, graph, repository }: Site, from: string, to: string): Promise<string[]> {
  const changes = await graph.differences(from, to);
  const known = new Set(
    changes.flatMap(({ name, before }) => (before ? [readable(name), ...foldersOf(readable(name))] : [])),
  );
  const added = changes.filter(({ before, after }) => !before && !isSubmodule(after)).map(({ name }) => readable(name));
  const isThere = (path: string): boolean =>
    !known.has(path) &&
    !foldersOf(path).some((folder) => inspect(join(repository.path, folder))?.isSymbolicLink()) &&
    inspect(join(repository.path, path)) !== undefined;
  const inTheWay = added.filter(isThere);
  if (inTheWay.length === 0) return [];
  const folder = join(chat.folder.home, "saved", `replaced-${randomId()}`);
  for (const path of inTheWay)
    await cp(join(repository.path, path), join(folder, path), { recursive: true, verbatimSymlinks: true });
  return [
    `The repository now has its own ${someOf(inTheWay, String)}. The ignored version that was here is kept for 30 days in ${folder}.`,
  ];
}

async function moveSubmodules(
  { chat, repository, graph, checkout, signal }: Site,
  host: string,
  to: string,
): Promise<string[]> {
  if (!(await graph.find(`${host}:.gitmodules`))) return [];
  const bumped = (await graph.differences(host, to)).filter(({ after }) => isSubmodule(after));
  const pinned = new Map(bumped.map(({ name, after = "" }) => [readable(name), after.slice(-40)]));
  return syncSubmodules({ services: chat, checkout, signal, pinned }, repository.address, host);
}

/** Gives the checkout's own repository these commits. It has the commits `known`, and all that lead to them. */
export function handOver({ graph, checkout }: Site, commits: string[], known: (string | undefined)[]): Promise<void> {
  const text = [...commits, "--not", ...known.filter(Boolean)].map((line) => `${line}\n`).join("");
  return graph.store.withScratch(async (folder) => {
    const id = (await graph.store.git(["pack-objects", "--quiet", "--revs", join(folder, "new")], { text })).trim();
    const pack = quoted(join(folder, `new-${id}.pack`));
    await checkout.script("unpack-objects", `git unpack-objects -q < ${pack}`, { readable: [folder] });
  });
}
