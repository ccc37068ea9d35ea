import { basename, dirname, relative } from "node:path/posix";

export type Language = "node" | "python" | "go" | "rust" | "java" | "make";

/** A folder with a manifest. The top is ".". */
export interface Root {
  language: Language;
  folder: string;
}

/** How far below the top a part of the project is looked for, as in `services/api`. */
const MAX_DEPTH = 2;
const MANIFESTS: readonly [Language, RegExp][] = [
  ["node", /^package\.json$/],
  ["python", /^(pyproject\.toml|setup\.(py|cfg)|requirements([-_.]\w+)?\.txt)$/],
  ["go", /^go\.mod$/],
  ["rust", /^Cargo\.toml$/],
  ["java", /^pom\.xml$/],
  ["make", /^(GNUmakefile|[Mm]akefile)$/],
];
/** Matches a path through a folder whose manifests are not the project's own, such as `examples/shop`. */
const ASIDE =
  /(^|\/)([._][^/]+|node_modules|vendor|third[_-]party|deps|docs?|website|examples?|samples?|demos?|templates?|fixtures?|tests?|testdata|e2e|bench(es|marks?)?|fuzz|scripts|tools)(\/|$)/i;

/** The folders with a manifest, from `top` down and outermost first. It reads only names, so it costs next to nothing. */
export function rootsAmong(paths: readonly string[], top = "."): Root[] {
  const roots = new Map<string, Root & { depth: number }>();
  for (const path of paths) {
    const [language] = MANIFESTS.find(([, name]) => name.test(basename(path))) ?? [];
    if (!language) continue;
    const folder = dirname(path);
    const below = relative(`/${top}`, `/${folder}`);
    const depth = below ? below.split("/").length : 0;
    // A Makefile further down is usually run by the one at the top.
    if (depth > (language === "make" ? 0 : MAX_DEPTH) || ASIDE.test(below)) continue;
    roots.set(`${language} ${folder}`, { language, folder, depth });
  }
  const rank = ({ language }: Root): number => MANIFESTS.findIndex(([each]) => each === language);
  return [...roots.values()]
    .sort((a, b) => a.depth - b.depth || rank(a) - rank(b))
    .map(({ language, folder }) => ({ language, folder }));
}
