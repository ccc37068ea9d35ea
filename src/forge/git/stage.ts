import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { someOf } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { DEPENDENCIES_AND_CACHES } from "../../workspace/checkpoints/ignore-rules.ts";
import type { Checkpoints } from "../../workspace/checkpoints/types.ts";
import { alternatesOf } from "../../workspace/commit-store.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { Checkout, ScriptOptions } from "./checkout.ts";
import type { GitSite } from "./site.ts";

/** From here on git writes to a spare index and to the chat's store, and never to the checkout's own repository. */
const ASIDE = String.raw`index=$(git rev-parse --path-format=absolute --git-path index)
own=$(git rev-parse --path-format=absolute --git-path objects)
export GIT_INDEX_FILE="$SCRATCH/index" GIT_OBJECT_DIRECTORY="$INCOMING" GIT_ALTERNATE_OBJECT_DIRECTORIES="\"$own\":$LENT"`;

/** Prints the key of each filter that git has a program for, such as `filter.lfs.clean`. */
export const LIST_FILTERS = "git config --name-only --get-regexp '^filter[.].*[.](clean|process)$'";
/** When a filter fails, git stores the file as it is, unless the filter is required. */
const STRICT_GIT = `strict_git() (
  n=0
  for key in $(${LIST_FILTERS}); do
    export "GIT_CONFIG_KEY_$n=\${key%.*}.required" "GIT_CONFIG_VALUE_$n=true"; n=$((n + 1))
  done
  GIT_CONFIG_COUNT=$n git "$@"
)`;

/** Dependencies and caches are ignored as if the user's global ignore file named them. */
const IGNORE_FILE = `printf '%s\\n' ${DEPENDENCIES_AND_CACHES.map(quoted).join(" ")} > "$SCRATCH/ignore"
cat "$(git config --path core.excludesFile || echo "\${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")" >> "$SCRATCH/ignore" 2>/dev/null || :`;

/** A checkout as `git add -A` finds it. Its paths are relative to the folder that git ran in. */
export interface Staged {
  tree: string;
  /** Absent on a branch without commits. */
  head?: string;
  /** Empty if HEAD is detached. */
  branch: string;
  submodules: string[];
  /** The submodules that hold uncommitted changes. */
  dirty: string[];
  /** The folders of which git would commit nothing. */
  bare: string[];
}

/** A spare index for a checkout, or for a copy of one. */
export class Stage {
  private constructor(
    private readonly site: GitSite,
    private readonly checkout: Checkout,
    private readonly scratch: string,
  ) {}

  static use<Result>(
    site: GitSite,
    work: (stage: Stage) => Promise<Result>,
    checkout = site.checkout,
  ): Promise<Result> {
    return site.graph.store.withScratch((scratch) => work(new Stage(site, checkout, scratch)));
  }

  /** Starts from the checkout's own index, without its entries for `forgotten`, and adds all. */
  async addAll(forgotten: readonly string[] = []): Promise<Staged> {
    const { workspace } = this.site;
    const hidden = workspace.hidden.map((path) => quoted(`:(top,exclude,literal)${relative(workspace.folder, path)}`));
    // Exit code 1 stands for files that git cannot add, such as unreadable ones. They are left out. Git writes again
    // what it finds only in a read-only pack, hence the pruning. On a copy that would be every file, hence the refresh.
    const lines = `${IGNORE_FILE}
      if [ -e "$index" ]; then cp -p "$index" "$GIT_INDEX_FILE"; fi
      git update-index --force-remove -z --stdin
      ${this.checkout === this.site.checkout ? "" : "git update-index -q --refresh >/dev/null || :"}
      strict_git -c core.excludesFile="$SCRATCH/ignore" -c advice.addEmbeddedRepo=false add -A --ignore-errors -- . ${hidden.join(" ")} || [ $? = 1 ]
      git write-tree
      git prune-packed -q
      echo "$(git rev-parse -q --verify HEAD)"
      echo "$(git symbolic-ref -q --short HEAD)"
      git ls-files --stage | sed -n 's/^160000 [0-9a-f]* 0.//p'; echo //
      git diff-files --relative --name-only --ignore-submodules=none; echo //
      git -c core.excludesFile="$SCRATCH/ignore" ls-files --others --directory --exclude-standard`;
    const [first = [], changed = [], bare = []] = `${await this.run("add", lines, { input: listOf(forgotten) })}\n`
      .split(/^\/\/\n/m)
      .map((part) => part.split("\n").slice(0, -1));
    const [tree = "", head, branch = "", ...submodules] = first;
    const dirty = changed.filter((path) => submodules.includes(path));
    return { tree, head: head || undefined, branch, submodules, dirty, bare };
  }

  /** Call after `addAll`, whose tree is `from`. Changes the files, and only those that differ. */
  async switchTo(from: string, to: string): Promise<void> {
    if (from !== to) await this.run("read-tree", `git read-tree -m -u --no-recurse-submodules ${from} ${to}`);
  }

  /** Only for a copy: makes its own index list the files of the spare one, since a gate may ask `git ls-files`. */
  async shareListing(): Promise<void> {
    const lines = `[ -d .git ] || exit 0
      git ls-files -z > "$SCRATCH/files"
      unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
      git ls-files -z --deleted | git update-index --force-remove -z --stdin || :
      git update-index --add --replace -z --stdin < "$SCRATCH/files" || :`;
    await this.run("update-index", lines);
  }

  /** Writes these files of `tree` into `folder`, as git would check them out. */
  async unpack(tree: string, paths: readonly string[], folder: string): Promise<void> {
    const lines = `git read-tree ${tree}\ngit checkout-index --force --prefix=${quoted(`${folder}/`)} -z --stdin`;
    await this.run("checkout-index", lines, { input: listOf(paths), writable: [folder] });
  }

  /** The tree of `id`, with these files of the folder `subfolder` as git would store a checkpoint's versions of them. */
  async withVersions(id: string, { checkpoints, snapshot, subfolder, paths }: Versions): Promise<string> {
    const files = join(this.scratch, "files");
    mkdirSync(join(files, subfolder), { recursive: true });
    const lost = await checkpoints.unpack(snapshot, paths, join(files, subfolder));
    if (lost.length > 0)
      throw new Refusal(`The checkpoints left out ${someOf(lost, String)}, as too large or unreadable.`);
    const lines = `git read-tree ${id}
      export GIT_DIR="$(git rev-parse --absolute-git-dir)" GIT_WORK_TREE="$SCRATCH/files"
      cd "$GIT_WORK_TREE"
      strict_git update-index --add --remove --replace -z --stdin
      git write-tree`;
    return this.run("update-index", lines, { input: listOf(paths.map((path) => join(subfolder, path))) });
  }

  private run(verb: string, lines: string, { input, writable = [] }: ScriptOptions = {}): Promise<string> {
    const { objects, incoming } = this.site.graph.store;
    const lent = [objects, join(this.site.mirror, "objects")];
    const variables = { SCRATCH: this.scratch, INCOMING: incoming, LENT: alternatesOf(lent) };
    const options = { input, variables, readable: lent, writable: [incoming, ...writable] };
    return this.checkout.script(verb, `${STRICT_GIT}\n${ASIDE}\n${lines}`, options);
  }
}

export interface Versions {
  checkpoints: Checkpoints;
  snapshot: string;
  subfolder: string;
  paths: readonly string[];
}

export function stageAll(site: GitSite): Promise<Staged> {
  return Stage.use(site, (stage) => stage.addAll());
}

export function withVersions(site: GitSite, id: string, versions: Versions): Promise<string> {
  return versions.paths.length > 0
    ? Stage.use(site, (stage) => stage.withVersions(id, versions))
    : site.graph.treeOf(id);
}

export function listOf(paths: readonly string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}
