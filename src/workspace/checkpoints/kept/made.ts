const words = (text: string): Set<string> => new Set(text.split(/\s+/));

/** Nobody misses these, so they are neither kept nor mentioned. */
const CACHES =
  words(`__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .cache .parcel-cache .sass-cache .turbo
  .vite .nyc_output .eslintcache .stylelintcache .coverage .DS_Store Thumbs.db .phpunit.cache .phpunit.result.cache
  junit.xml coverage.xml coverage.out lcov.info`);
/** Matches `main.pyc`, and SQLite's `dev.db-shm`. */
const CACHE_FILE = /\.(py[co]|o|class|tsbuildinfo|gcda|gcno|swp)$|\.(db|sqlite3?)-shm$/;
const ALWAYS_MADE =
  words(`node_modules bower_components .pnpm-store .venv venv .tox .nox .eggs .gradle .next .nuxt .output
  .svelte-kit .angular .astro .docusaurus .expo .dart_tool .terraform .stack-work .zig-cache .build dist-newstyle
  DerivedData htmlcov playwright-report storybook-static .hg .svn`);
/** Inside an ignored folder, such as `data/out`, these names may well be the user's own. */
const MADE_BESIDE_SOURCE = words("target dist build _build _site out obj vendor deps Pods coverage test-results cache");
/** Matches `shop.egg-info` and `cmake-build-debug`. */
const MADE_FOLDER = /\.egg-info$|^cmake-build-/;
/** The files by which a virtual environment or a build folder is known under any name. */
export const MARKS_OF_MADE = words("pyvenv.cfg CACHEDIR.TAG CMakeCache.txt conda-meta");

export function isCache(name: string, isFolder: boolean): boolean {
  return CACHES.has(name) || (!isFolder && CACHE_FILE.test(name));
}

/** Whether an install or a build makes an ignored folder of this name. */
export function isMadeFolder(name: string, isBesideSource: boolean): boolean {
  return ALWAYS_MADE.has(name) || MADE_FOLDER.test(name) || (isBesideSource && MADE_BESIDE_SOURCE.has(name));
}

/** A log changes with every run, so only its deletion counts. Matches `log/app.log` and `app.log.1`. */
export function isLog(path: string): boolean {
  return /\.log(\.\d+)?$|(^|\/)nohup\.out$/.test(path);
}
