import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { quoted } from "../workspace/process/quoting.ts";
import type { Workspace } from "../workspace/types.ts";
import { placesOf } from "./install.ts";
import type { Install } from "./suggestions.ts";

const KEEP_MS = 10 * 60_000;

/** Makes `.goalpost-kept/node_modules` beside `node_modules`. Hard links take no room, and outlast a removal. */
const SET_ASIDE = `[ -d node_modules ] && [ -w . ] || exit 0
mkdir -p .goalpost-kept/new && echo '*' > .goalpost-kept/.gitignore
cp -al node_modules/. .goalpost-kept/new 2>/dev/null || { rm -rf .goalpost-kept/new; cp -a node_modules/. .goalpost-kept/new; }
mv .goalpost-kept/new .goalpost-kept/node_modules`;

/**
 * Brings back what is gone, and every link that leads out of `node_modules`. A package that the install has replaced
 * may have been edited, so it is saved. The package manager's own files are marked as written last, as they were.
 */
const PUT_BACK = `[ -d .goalpost-kept ] || exit 0
kept=.goalpost-kept/node_modules saved=node_modules/.cache/goalpost-replaced/$(date +%Y%m%d-%H%M%S)
is_there() { [ -e "$1" ] || [ -L "$1" ]; }
move() { mkdir -p "$(dirname "$2")" && mv "$1" "$2"; }
for old in $kept/* $kept/@*/* $kept/.bin/* $kept/.pnpm/* $kept/.cache/goalpost-replaced/* $kept/.[!.]*; do
  is_there "$old" && ! [ -L "\${old%/*}" ] || continue
  name=\${old#$kept/}; new=node_modules/$name
  if ! is_there "$new"; then move "$old" "$new"
  elif [ -L "$old" ]; then
    target=$(readlink "$old")
    case $name:$target in .*|*.pnpm/*) continue;; esac
    if (cd "$(dirname "$new")" && [ -e "$target" ]); then rm -rf "$new"; move "$old" "$new"; fi
  elif [ -f "$old/package.json" ] && ! [ "$old/package.json" -ef "$new/package.json" ]; then
    diff -r "$old" "$new" >/dev/null 2>&1 || move "$old" "$saved/$name"
  fi
done
rm -rf .goalpost-kept
chmod u+w node_modules/.package-lock.json node_modules/.modules.yaml node_modules/.yarn-integrity 2>/dev/null || :`;

/** Prints the folders from here down that have packages, as a workspace's members do. */
const HOLDERS = String.raw`find . -name .git -prune -o \( -name node_modules -o -name .goalpost-kept \) -prune -exec dirname {} \;`;

/**
 * npm, pnpm and Yarn remove the packages that no manifest names, and no option stops them all. So in the user's own
 * folder, those are put back after the install. If Goalpost is killed meanwhile, the next install does that first.
 */
export async function keepingUsersPackages<Result>(
  workspace: Workspace,
  install: Install,
  work: () => Promise<Result>,
): Promise<Result> {
  if (install.into !== "node_modules") return work();
  const [here = "", ...above] = placesOf(install, workspace.folder).map(quoted);
  // Nothing aborts this, since a stopped install must lose nothing either.
  const options = { timeoutMs: KEEP_MS, signal: new AbortController().signal };
  const inEach = async (script: string): Promise<void> => {
    const places = `{ ${[HOLDERS, ...above.map((place) => `echo ${place}`)].join("; ")}; } | sort -u`;
    const each = `while IFS= read -r place; do (cd "$place" && sh -ec ${quoted(script)}) || exit; done`;
    const { exitCode, output } = await workspace.run(`cd ${here} && ${places} | ${each}`, options);
    if (exitCode !== 0)
      throw new Refusal(`Your installed packages could not be kept safe in .goalpost-kept: ${oneLine(output, 200)}`);
  };
  await inEach(PUT_BACK);
  try {
    await inEach(SET_ASIDE);
    return await work();
  } finally {
    await inEach(PUT_BACK);
  }
}
