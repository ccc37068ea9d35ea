import { rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { z } from "zod";
import { randomId } from "../../../util/text.ts";
import { inspect, isInside, realPath } from "../../paths.ts";
import { readRecord, rewriteRecord } from "../../records.ts";
import { ignoredNow } from "../ignore-rules.ts";
import { rawName } from "../repository.ts";
import { removeOldCopies } from "../saved.ts";
import type { TakenBack } from "../types.ts";
import { changedKeys, readConfig, replaceInConfig } from "./git-config.ts";
import { filesAt, type GitFolder, MAX_REPOSITORIES, namesIn } from "./git-folders.ts";
import type { Kept } from "./index.ts";
import { isSameFile, type KeptFile, MEGABYTE, Vault, withoutContents } from "./vault.ts";

const MAX_FILES = 1000;
const MAX_FILE_BYTES = 20 * MEGABYTE;
const MAX_CARRIED_KEYS = 100;

const fileSchema = z.object({ mode: z.number(), size: z.number(), time: z.number(), id: z.string().optional() });
/** One repository's hooks and settings as the user left them. */
const guardedSchema = z.object({
  common: z.string(),
  own: z.string(),
  top: z.string().optional(),
  /** The ignored folders in the project from which git or husky runs hooks. */
  hookFolders: z.array(z.string()),
  files: z.array(z.tuple([z.string(), fileSchema])),
});
type Guarded = z.infer<typeof guardedSchema>;
const recordSchema = z.object({ repositories: z.array(guardedSchema) }).catch({ repositories: [] });

/** Takes back what commands do to git's hooks and config, which would later run programs outside any sandbox. */
export class Guard {
  private readonly vault: Vault;

  constructor(
    private readonly kept: Kept,
    private readonly savedFolder: string,
  ) {
    this.vault = new Vault(kept.repository.file("guarded"));
  }

  /** Takes back the changes since a call that kept watch. Without `keepsWatch`, changes from now on are the user's. */
  async look(keepsWatch: boolean): Promise<TakenBack> {
    const { kept } = this;
    const [recordFile, watchFile] = [kept.repository.file("guarded.json"), kept.repository.file("watching")];
    const watchedSince = inspect(watchFile)?.ctimeMs;
    const result: TakenBack = { names: [], failed: [] };
    if (watchedSince === undefined && !keepsWatch) return result;
    const { repositories: known } = recordSchema.parse(readRecord(recordFile));
    const folders = kept.gitFolders(known.flatMap(({ top }) => top ?? []));
    // A `commondir` file that a command wrote makes git, and the search above, look elsewhere.
    const isStillThere = ({ common, own }: GitFolder): boolean =>
      realPath(own) === own &&
      inspect(join(own, "HEAD")) !== undefined &&
      !folders.some((each) => each.common === common);
    const repositories: Guarded[] = [];
    for (const folder of [...known.filter(isStillThere), ...folders]) {
      const before = known.find(({ common }) => common === folder.common);
      let now = await this.read(folder, before);
      if (watchedSince !== undefined) {
        const expected = before ?? {
          ...now,
          files: now.files.filter(([path]) => (inspect(path)?.ctimeMs ?? 0) < watchedSince),
        };
        const failures = result.failed.length;
        if (await this.takeBack(expected, now, result))
          now = result.failed.length > failures ? expected : await this.read(folder, before);
      }
      repositories.push(now);
    }
    // A repository that a command has moved away may be moved back, with the user's hooks in it.
    const absent = known.filter(({ common }) => !repositories.some((each) => each.common === common));
    const next = [...repositories, ...absent].slice(0, 2 * MAX_REPOSITORIES);
    if (JSON.stringify(next) !== JSON.stringify(known)) {
      await rewriteRecord(recordFile, { repositories: next });
      await this.vault.keepOnly(new Set(next.flatMap(({ files }) => files.map(([, { id }]) => id))));
    }
    if (!keepsWatch) rmSync(watchFile);
    else if (watchedSince === undefined) writeFileSync(watchFile, "");
    return result;
  }

  private async read({ common, own, top }: GitFolder, before: Guarded | undefined): Promise<Guarded> {
    const worktrees = inspect(join(common, "worktrees"))?.isDirectory() ? namesIn(join(common, "worktrees")) : [];
    const settings = [
      "config",
      "config.worktree",
      "commondir",
      "hooks",
      ...worktrees.map((name) => `worktrees/${name}/config.worktree`),
    ];
    const files = await this.copy([...settings, "info/attributes"].map((name) => join(common, name)));
    const configs = (all: Guarded["files"]): string =>
      all.flatMap(([path, { id }]) => (isConfig(path, common) || path === join(common, "hooks") ? id : [])).join();
    const isConfigSame = before && before.top === top && configs(before.files) === configs(files);
    const hookFolders = isConfigSame ? before.hookFolders : await this.hookFoldersOf({ common, own, top });
    return { common, own, top, hookFolders, files: [...files, ...(await this.copy(hookFolders))] };
  }

  private async copy(places: readonly string[]): Promise<Guarded["files"]> {
    const files: Guarded["files"] = [];
    for (const place of places.filter((each) => inspect(each))) {
      // A link in place of the folder above is itself the change.
      const start = inspect(dirname(place))?.isSymbolicLink() ? dirname(place) : place;
      if (realPath(dirname(start)) !== dirname(start)) continue;
      for (const [path, stats] of filesAt(start, (each) => each.endsWith(".sample"))) {
        const file = stats.size <= MAX_FILE_BYTES ? await this.vault.keep(path, stats) : withoutContents(stats);
        if (files.push([path, file]) >= MAX_FILES) break;
      }
    }
    return files;
  }

  /** A hook folder that git does not ignore is ordinary work, which the diff shows. */
  private async hookFoldersOf({ common, own, top }: GitFolder): Promise<string[]> {
    const { repository } = this.kept;
    if (!top) return [];
    const folders = new Set([top, repository.folder].map((each) => join(each, ".husky/_")));
    // The hooks folder may be a link into the project.
    const named = [join(common, "hooks")];
    for (const file of [join(common, "config"), join(own, "config.worktree")].filter((each) =>
      inspect(each)?.isFile(),
    )) {
      const [, value] = (await readConfig(repository, file))?.findLast(([key]) => key === "core.hookspath") ?? [];
      if (value) named.push(resolve(top, value));
    }
    for (const path of named.map((each) => realPath(each))) {
      const isWithin = isInside(path, repository.folder) && ![repository.folder, top, common].includes(path);
      if (!isWithin || isInside(path, join(common, "hooks"))) continue;
      const hook = rawName(relative(repository.folder, join(path, "pre-commit")));
      if (isInside(path, common) || (await ignoredNow(repository, [hook]).catch(() => [])).length > 0)
        folders.add(path);
    }
    return [...folders].filter((path) => isInside(path, top) && isInside(path, repository.folder));
  }

  /** Resolves to whether anything differed. */
  private async takeBack(expected: Guarded, now: Guarded, result: TakenBack): Promise<boolean> {
    const { folder } = this.kept.repository;
    // A changed config may name other hook folders, and the user's own are the ones to compare.
    const inFolders = (folders: string[]) => (path: string) => folders.some((each) => isInside(path, each));
    const added = inFolders(now.hookFolders.filter((each) => !expected.hookFolders.includes(each)));
    const dropped = await this.copy(expected.hookFolders.filter((each) => !now.hookFolders.includes(each)));
    const [old, present] = [
      new Map(expected.files),
      new Map([...now.files.filter(([path]) => !added(path)), ...dropped]),
    ];
    // What is there now comes first, since a link may have taken a folder's place.
    const changed = [...new Set([...present.keys(), ...old.keys()])].filter(
      (path) => !isSameFile(old.get(path), present.get(path)),
    );
    for (const path of changed) {
      const [before, after] = [old.get(path), present.get(path)];
      // Removing a worktree removes its config.
      if (!after && isInside(path, join(now.common, "worktrees")) && !inspect(dirname(path))) continue;
      const name = isInside(path, folder) ? relative(folder, path) : path;
      try {
        const keys = isConfig(path, now.common) ? await this.takeBackConfig(path, before, after, result) : undefined;
        if (!keys) await this.replace(path, before, after, result);
        if (keys?.length !== 0) result.names.push(keys ? `${name} (${keys.join(", ")})` : name);
      } catch {
        result.failed.push(name);
      }
    }
    return changed.length > 0;
  }

  /** Resolves to the keys that were taken back, or to undefined if the file is no config that git can read. */
  private async takeBackConfig(
    path: string,
    before: KeptFile | undefined,
    after: KeptFile | undefined,
    result: TakenBack,
  ): Promise<string[] | undefined> {
    const { repository } = this.kept;
    if (!after?.id || !inspect(path)?.isFile()) return undefined;
    const old = before ? await readConfig(repository, this.vault.pathOf(before.id ?? "none")) : [];
    const now = await readConfig(repository, this.vault.pathOf(after.id));
    if (!old || !now) return undefined;
    const { harmless, others } = changedKeys(old, now, /\.git\/(.+\/)?modules\//.test(path));
    if (others.length === 0) return [];
    await this.replace(path, before, after, result);
    for (const key of harmless.slice(0, MAX_CARRIED_KEYS)) await replaceInConfig(repository, path, key, now);
    // The middle of a key such as `url.https://token@host/.insteadof` can hold a secret.
    return [...new Set(others.map((key) => key.replace(/\..*[:@].*\./, ".….")))];
  }

  /** The change may be the user's, if they made it while a command ran, so a copy is saved. */
  private async replace(
    path: string,
    before: KeptFile | undefined,
    after: KeptFile | undefined,
    result: TakenBack,
  ): Promise<void> {
    if (after?.id) {
      const { folder } = this.kept.repository;
      if (!result.saved) await removeOldCopies(this.savedFolder);
      result.saved ??= join(realPath(this.savedFolder), `git-${randomId()}`);
      const copy = join(result.saved, isInside(path, folder) ? relative(folder, path) : path);
      // A full disk must not keep a hook in place.
      await this.vault.putBack(after, copy).catch(() => {});
    }
    if (realPath(dirname(path)) !== dirname(path)) throw new Error(`${path} leads through a symbolic link`);
    if (!this.vault.has(before?.id) || inspect(path)?.isDirectory()) await rm(path, { force: true, recursive: true });
    if (before) await this.vault.putBack(before, path);
  }
}

function isConfig(path: string, common: string): boolean {
  return path === join(common, "config") || basename(path) === "config.worktree";
}
