import { lutimesSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { messageOf, Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import { oneLine } from "../../util/text.ts";
import { runApart } from "../network/index.ts";
import { inspect, isInside, realPath, repositoryAround } from "../paths.ts";
import { capOutput, saveOutput } from "../process/output.ts";
import { attach, run, type Shell } from "../process/shell.ts";
import { type Rule, resolveAllowed } from "../sandbox/access.ts";
import type { Request } from "../sandbox/confine.ts";
import type { Confinement } from "../sandbox/sandbox.ts";
import { type CommandResult, type CopyOptions, NoCopy, type Workspace } from "../types.ts";
import { listFiles, namesIn } from "./list-files.ts";
import { newCopyFolder, removeCopyFolder } from "./places.ts";
import { movedTo, relocate } from "./relocate.ts";

const MAX_GIGABYTES = 2;
const MAX_COPY_MS = 60_000;
/** Replaced files are dated this far ahead: caches such as Python's compare only size and mtime in whole seconds. */
const AHEAD_MS = 2000;

export interface Original {
  workspace: Workspace;
  shell: Shell;
  rules: readonly Rule[];
  dataDir: string;
  /** Absent without a sandbox. */
  confine?(request: Request): Confinement;
  /** The sandbox can show a copy at the original's path. */
  hasNamespaces: boolean;
}

type Copy = Workspace & { discard(): Promise<void> };

/**
 * In bubblewrap, a copy appears at the original's path, since virtual environments and builds hold absolute paths.
 * Where the system allows, the copy is an overlay, which costs the same for a project of any size.
 */
export async function makeCopy(original: Original, options: CopyOptions): Promise<Copy> {
  const home = newCopyFolder(original.dataDir);
  const discard = (): Promise<void> => removeCopyFolder(home);
  try {
    const copy = (await overlay(original, home, options)) ?? (await fullCopy(original, home, options));
    await replaceFiles(copy, options);
    await options.adjust?.(copy);
    return { ...copy, discard };
  } catch (error) {
    await discard();
    options.signal.throwIfAborted();
    throw asNoCopy(error);
  }
}

/** Removes and replaces files on a copy that stands. */
export async function editCopy(
  copy: Workspace,
  edits: Pick<CopyOptions, "without" | "fill" | "signal">,
): Promise<void> {
  try {
    await clearWay(copy, edits);
    await remove(copy, edits.without ?? [], edits.signal);
    await replaceFiles(copy, edits);
  } catch (error) {
    edits.signal.throwIfAborted();
    throw asNoCopy(error);
  }
}

/** A file or a link may stand where a file that comes back has its folder. */
async function clearWay(
  copy: Workspace,
  { without = [], fill, signal }: Pick<CopyOptions, "without" | "fill" | "signal">,
): Promise<void> {
  const folders = [...new Set(without.flatMap(foldersOf))];
  if (!fill || folders.length === 0) return;
  writeList(join(copy.scratchpad, "folders"), folders);
  const command = `xargs -0 sh -c 'for each; do if [ -L "$each" ] || [ -f "$each" ]; then rm "$each"; fi; done' - < "$GOALPOST_SCRATCHPAD/folders"`;
  check(await copy.run(command, { timeoutMs: MAX_COPY_MS, signal }));
}

function asNoCopy(error: unknown): NoCopy {
  return error instanceof NoCopy ? error : new NoCopy(`no copy could be made (${oneLine(messageOf(error), 200)})`);
}

async function overlay(
  original: Original,
  home: string,
  { signal, without = [], isInUse }: CopyOptions,
): Promise<Workspace | undefined> {
  if (!original.hasNamespaces || isInUse) return undefined;
  const [written, work] = [join(home, "written"), join(home, "work")];
  for (const folder of [written, work]) mkdirSync(folder);
  const mount = ["--overlay-src", original.shell.folder, "--overlay", written, work];
  const copy = workspaceOn(original, home, written, mount);
  if ((await copy.run(":", { timeoutMs: MAX_COPY_MS, signal })).exitCode !== 0) return undefined;
  await remove(copy, without, signal);
  return copy;
}

async function fullCopy(original: Original, home: string, { signal, without = [] }: CopyOptions): Promise<Workspace> {
  const hidden = original.rules.filter(({ access }) => access === "hidden").map(({ path }) => path);
  const project = original.shell.folder;
  const folder = original.hasNamespaces ? project : surroundingsOf(project, hidden);
  const unwanted = new Set(without.map((path) => join(relative(folder, project), path)));
  // A worktree's .git is a file that points to the real repository, which is unprotected without a sandbox.
  if (!original.confine && inspect(join(folder, ".git"))?.isFile()) unwanted.add(".git");
  const files = (await listFiles(folder, hidden, signal)).filter(
    ({ path }) => unwanted.size === 0 || ![path, ...foldersOf(path)].some((each) => unwanted.has(each)),
  );
  if (files.reduce((bytes, { size }) => bytes + size, 0) > MAX_GIGABYTES * 2 ** 30) {
    throw new NoCopy(`the folder holds over ${MAX_GIGABYTES} GB, which is too much to copy`);
  }
  const [tree, copied] = [join(home, "tree", folder), join(home, "tree", project)];
  mkdirSync(copied, { recursive: true });
  // A folder with no excluded paths is listed whole, so that empty folders are copied too.
  const leftOut = [
    ...unwanted,
    ...hidden.filter((path) => isInside(path, folder)).map((path) => relative(folder, path)),
  ];
  const [skipped, opened] = [new Set(leftOut), new Set(leftOut.flatMap(foldersOf))];
  const entriesOf = (parent: string): string[] =>
    namesIn(join(folder, parent))
      .map((name) => join(parent, name))
      .filter((path) => !skipped.has(path))
      .flatMap((path) => (opened.has(path) && inspect(join(folder, path))?.isDirectory() ? entriesOf(path) : path));
  writeList(join(home, "wanted"), entriesOf(""));
  const outside = {
    ...original.shell,
    folder,
    confine: undefined,
    isolatesProcesses: false,
    environment: { PATH: process.env.PATH ?? "", COPY: home, TREE: tree },
  };
  const command = 'tar -c --format=pax -f - --null -T "$COPY/wanted" | tar -x -p -f - -C "$TREE"';
  check(await run(outside, command, { timeoutMs: MAX_COPY_MS, signal }));
  if (!original.hasNamespaces) relocate(files, folder, tree);
  return workspaceOn(original, home, copied, ["--bind", copied]);
}

/** The folder to copy. A package in a larger repository needs that repository, for a shared `node_modules` say. */
function surroundingsOf(folder: string, hidden: readonly string[]): string {
  const top = repositoryAround(folder);
  return top && top !== homedir() && !hidden.some((path) => isInside(folder, path)) ? top : folder;
}

/** `layer` holds all the copy's files, or in an overlay only the files that were written. */
function workspaceOn(
  { shell: real, workspace, confine, hasNamespaces, ...original }: Original,
  home: string,
  layer: string,
  standIn: string[],
): Workspace {
  const scratchpad = join(home, "scratchpad");
  const outputFolder = join(scratchpad, "output");
  const rules: Rule[] = [
    ...original.rules,
    { path: real.scratchpad, access: "read" },
    { path: scratchpad, access: "write" },
    { path: outputFolder, access: "read" },
  ];
  const folder = hasNamespaces ? real.folder : layer;
  const elsewhere: Rule[] = [
    { path: real.folder, access: "read" },
    { path: join(home, "tree"), access: "read" },
    { path: layer, access: "write" },
  ];
  const place = hasNamespaces ? { standIn, rules } : { original: real.folder, rules: [...rules, ...elsewhere] };
  const shell = {
    ...real,
    isCopy: true,
    folder,
    scratchpad,
    outputFolder,
    temporaryFolder: join(home, "tmp"),
    // A copy of a subfolder is a mount of its own, and git must still find the repository around it.
    environment: { ...real.environment, GIT_CEILING_DIRECTORIES: home, GIT_DISCOVERY_ACROSS_FILESYSTEM: "1" },
    confine:
      confine &&
      ((more: readonly Rule[], hasOwnNetwork?: boolean, nestsSandbox?: boolean) =>
        confine({ ...place, home, folder, hasOwnNetwork, nestsSandbox, rules: [...place.rules, ...more] })),
  };
  mkdirSync(outputFolder, { recursive: true });
  return {
    folder: real.folder,
    scratchpad,
    temporaryFolders: workspace.temporaryFolders,
    processes: workspace.processes,
    // Without bubblewrap the copy is at another path, so translate the original's path in the command and its output.
    async run(command, limits) {
      const result = await runApart(shell, movedTo(command, real.folder, folder), limits);
      return { ...result, output: result.output.replaceAll(folder, real.folder) };
    },
    attach: (command, options) => attach(shell, command, options),
    start: () => Promise.reject(new Refusal("Nothing runs in the background on a copy. Use & within one command.")),
    async resolve(path, access) {
      const asked = resolveAllowed(path, access, real.folder, rules, {
        real: join(home, "tmp"),
        mountedAt: workspace.temporaryFolders,
      });
      if (!isInside(asked, real.folder)) return asked;
      const own = join(layer, relative(real.folder, asked));
      if (!isInside(realPath(own), layer)) throw new Refusal(`${path} leads outside the copy.`);
      return inspect(own) || standIn[0] === "--bind" ? realPath(own) : asked;
    },
    capOutput: async (text) => capOutput(text, outputFolder),
    saveOutput: (bytes) => saveOutput(bytes, outputFolder),
  };
}

async function replaceFiles(copy: Workspace, { fill, signal }: CopyOptions): Promise<void> {
  if (!fill) return;
  const staging = join(copy.scratchpad, "staging");
  rmSync(staging, { recursive: true, force: true });
  mkdirSync(staging);
  await fill(staging);
  const staged = (await listFiles(staging, [], signal)).map(({ path }) => path);
  const time = new Date(Date.now() + AHEAD_MS);
  for (const path of staged) lutimesSync(join(staging, path), time, time);
  await remove(copy, staged, signal);
  check(await copy.run('cp -RPp "$GOALPOST_SCRATCHPAD/staging/." .', { timeoutMs: MAX_COPY_MS, signal }));
}

async function remove(copy: Workspace, paths: readonly string[], signal: AbortSignal): Promise<void> {
  if (paths.length === 0) return;
  writeList(join(copy.scratchpad, "unwanted"), paths);
  check(await copy.run('xargs -0 rm -rf < "$GOALPOST_SCRATCHPAD/unwanted"', { timeoutMs: MAX_COPY_MS, signal }));
}

/** The `./` keeps a name from being read as an option. */
function writeList(file: string, paths: readonly string[]): void {
  writeFileSync(file, paths.map((path) => `./${path}\0`).join(""));
}

function check({ exitCode, timedOut, output }: CommandResult): void {
  if (timedOut) throw new NoCopy(`copying the folder takes over ${MAX_COPY_MS / 1000} seconds`);
  if (exitCode !== 0) throw new Error(output);
}
