import { basename } from "node:path/posix";
import { topmost } from "../../util/file-names.ts";
import { parseJson } from "../../util/text.ts";
import { isCache, isLog } from "../../workspace/checkpoints/kept/made.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { ListedFile } from "../../workspace/types.ts";
import type { Claim } from "../claim.ts";
import { installedAmong } from "./installed.ts";

/** Matches the mark of a folder that its build keeps up to date, such as `target/CACHEDIR.TAG`. */
const INCREMENTAL = /^(.+)\/(?:CACHEDIR\.TAG|CMakeCache\.txt|maven-status\/.*)$/;
/** Matches `packages/ui/dist/index.js`. */
const BUILT_SCRIPT = /^(?!.*node_modules\/)(.*\/)?(dist|build|out|lib|esm|cjs)\/.*\.[cm]?js$/;
/** Matches `dist/a.d.ts` and `target/classes/A.class`. */
const COMPILED = /^(?!.*node_modules\/).*\.([cm]?js|d\.ts|class)$/;
/** Matches `coverage/index.html`. */
const REPORT = /(^|\/)(coverage|htmlcov|test-results|playwright-report|\.tap)\//;

/** What the runs on copies must know of the files that git ignores. */
export interface Ignored {
  /** What every copy lacks, unless it is a control: all of it with a set-up, or else what the work wrote by hand. */
  removed: string[];
  /** The part of `removed` that is more than logs and caches. */
  suspects: string[];
  /** Dependencies were installed during the work, so an earlier run of the gates may have lacked them. */
  wasInstalled: boolean;
  /** Makes the build output that the gates use again, since that holds the result's code. */
  build?: string;
  /** The compiled files of these source files. A build leaves them behind when their source is gone. */
  outputOf(sources: readonly string[]): string[];
}

export const NOTHING_IGNORED: Ignored = { removed: [], suspects: [], wasInstalled: false, outputOf: () => [] };

export async function ignoredOf(claim: Claim): Promise<Ignored> {
  const { ignored, delivered, workedOn } = await claim.files();
  const cover = (files: readonly ListedFile[]): string[] => {
    const chosen = new Set(files.map(({ path }) => path));
    return topmost(chosen, [...delivered, ...ignored.map(({ path }) => path).filter((path) => !chosen.has(path))]);
  };
  if (claim.terms.setup) return { ...NOTHING_IGNORED, removed: cover(ignored) };
  const { since = Infinity, until = 0 } = workedOn ?? {};
  const written = ignored.filter(({ changedAt }) => changedAt >= since && changedAt < until);
  const installed = installedAmong(written, ignored);
  const incremental = [...new Set(ignored.flatMap(({ path }) => INCREMENTAL.exec(path)?.[1] ?? []))].filter(
    (folder) => !ignored.some(({ path }) => path === `${folder}/pyvenv.cfg`),
  );
  const own = written.filter(
    ({ path }) => !installed.has(path) && !incremental.some((each) => path.startsWith(`${each}/`)),
  );
  const suspects = own.filter(({ path }) => !isByProduct(path));
  const output = (workedOn ? written : ignored).map(({ path }) => path).filter((path) => !installed.has(path));
  return {
    removed: cover(own),
    suspects: cover(suspects),
    wasInstalled: installed.size > 0,
    build: await buildOf(claim, output, ignored),
    outputOf(sources) {
      const modules = new Set(sources.map(moduleOf));
      return modules.size === 0
        ? []
        : ignored.map(({ path }) => path).filter((path) => COMPILED.test(path) && modules.has(moduleOf(path)));
    },
  };
}

/** The same for `src/cart/total.ts` and `dist/esm/cart/total.js`. */
function moduleOf(path: string): string {
  return path
    .replace(/(?<=^|\/)(src|lib|dist|build|out|esm|cjs|main|test|java|target|(test-)?classes)\//g, "")
    .replace(/(\.d)?\.\w+$/, "");
}

function isByProduct(path: string): boolean {
  const folders = path.split("/").slice(0, -1);
  return (
    isLog(path) || REPORT.test(path) || isCache(basename(path), false) || folders.some((name) => isCache(name, true))
  );
}

/** The project's usual build, if it has made `output` and no gate runs it. It is read from the base. */
async function buildOf(
  claim: Claim,
  output: readonly string[],
  all: readonly ListedFile[],
): Promise<string | undefined> {
  const { trees, from, terms } = claim;
  const gates = terms.gates.map(({ command }) => command).join("\n");
  if (/\b(cargo|mvnw?|gradlew?|make|ninja)\b|--build\b|\brun build\b/.test(gates)) return undefined;
  const [configured] = all
    .flatMap(({ path }) => /^(.+\/)CMakeCache\.txt$/.exec(path)?.[1] ?? [])
    .sort(
      (a, b) => Number(gates.includes(b.slice(0, -1))) - Number(gates.includes(a.slice(0, -1))) || a.length - b.length,
    );
  if (configured && /\bctest\b|\//.test(gates)) return `cmake --build ${quoted(`./${configured}`)}`;
  if (gates.includes("target/debug/")) return "cargo build";
  if (gates.includes("target/release/")) return "cargo build --release";
  if (output.some((path) => BUILT_SCRIPT.test(path))) {
    const manifest = parseJson((await trees.read(from, "package.json"))?.toString() ?? "");
    if ((manifest as { scripts?: { build?: unknown } } | undefined)?.scripts?.build) return "npm run build";
  }
  const isCompiled = output.some((path) => path.endsWith(".o") || gates.includes(`./${path}`));
  return isCompiled && (await trees.read(from, "Makefile")) ? "make" : undefined;
}
