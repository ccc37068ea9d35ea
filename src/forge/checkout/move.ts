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
import { Stage, stageAll } from "../git/stage.ts";
import { forge, type Move, updateWork } from "../state.ts";
import { describeMove } from "../wording.ts";
import { saveOrphans } from "./save.ts";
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
  return carryOut(site, move);
}

/** Finishes a move that was cut short, if there is one. What the user has done since is saved first. */
export async function finishMove(site: Site): Promise<string[]> {
  const { chat, repository, graph } = site;
  const { move } = forge.of(chat.record);
  if (move?.path !== repository.path) return [];
  const { from, to, clone, left } = move;
  const now = await stageAll(site);
  const [sinceFrom, sinceTo] = [await graph.pathsBetween(from, now.tree), await graph.pathsBetween(to, now.tree)];
  const isEdited = [...(await graph.pathsBetween(from, to))].some((path) => sinceFrom.has(path) && sinceTo.has(path));
  const branches = [clone?.branch ?? now.branch, clone?.base?.branch].filter((name) => name !== undefined);
  const known = clone ? [clone.head, left] : [now.head];
  const since = clone || isEdited ? await saveOrphans(site, now, branches, known, isEdited) : undefined;
  const told = [move.saved, since].flatMap((saved) => describeMove({ carried: [], saved, remarks: [] }, repository));
  return [...told, ...(await carryOut(site, move))];
}

async function carryOut(site: Site, move: Move): Promise<string[]> {
  const remarks = await place(site, move);
  const { submodulesOf } = forge.of(site.chat.record).move ?? {};
  if (!submodulesOf) return remarks;
  remarks.push(...(await moveSubmodules(site, submodulesOf, move.to)));
  await site.chat.update((edit) => void Object.assign(forge.in(edit), { move: undefined }));
  return remarks;
}

/** Puts the files and branches in place. Every step can be repeated. Only the submodules remain of the move. */
async function place({ chat, repository }: Site, move: Move): Promise<string[]> {
  const { path, from, to, clone, start, setAside = [] } = move;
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
      ${clone.base ? `git update-ref ${quoted(`refs/heads/${clone.base.branch}`)} ${clone.base.head}` : ""}
      git reset -q`;
    await checkout.script("reset", lines);
  }
  const submodulesOf = clone && (await graph.find(`${clone.host}:.gitmodules`)) ? clone.host : move.submodulesOf;
  await chat.update((edit) => {
    const state = forge.in(edit);
    state.move = submodulesOf ? { path, from: to, to, submodulesOf, saved: move.saved } : undefined;
    if (clone) state.standings[path] = clone.standing;
    for (const goalId of setAside) updateWork(edit, goalId, { isSetAside: true });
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
  const bumped = (await graph.differences(host, to)).filter(({ after }) => isSubmodule(after));
  const pinned = new Map(bumped.map(({ name, after = "" }) => [readable(name), after.slice(-40)]));
  return syncSubmodules({ services: chat, checkout, signal, pinned }, repository.address, host);
}
