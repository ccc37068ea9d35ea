import { rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, relative } from "node:path";
import { ensureRealFolder, inspect, isInside, realPath } from "../paths.ts";
import { type Rule, ruleAt } from "./access.ts";
import { addFolder, addLink, linkEntries, type Treatment } from "./links.ts";
import { visibleSearchPath } from "./system-paths.ts";

/** Where each tool keeps what it downloads, below the chat's cache. The chat's copies share that cache. */
const CACHES = {
  XDG_CACHE_HOME: "",
  npm_config_cache: "npm",
  PNPM_HOME: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  GOPATH: "go",
  GOBIN: "go/bin",
  GOMODCACHE: "go-modules",
  GOCACHE: "go-build",
  GRADLE_USER_HOME: "gradle",
  CARGO_HOME: "cargo",
};
/** Folders in the real home that tools must write deep inside. Commands start with none, and download what they need. */
const STARTED_AFRESH = `.npm .node-gyp .gradle .m2/repository .m2/wrapper .ivy2 .sbt/boot .nuget/packages .pub-cache
  .local/state .config/configstore .config/go/telemetry .cache Library/Caches`.split(/\s+/);
/** Matches the folders that tools add files to, such as `.m2`, `.config/pip` and `.local/share`. */
const OPENED = /^(\.[^/]+|\.(config|local)\/[^/]+|Library(\/(Application Support|Logs|Preferences))?)$/;
/** Browsers that a test runner has installed in the user's cache. */
const BROWSERS = ["ms-playwright", "puppeteer", "Cypress"];
const USERS_CACHE = process.platform === "darwin" ? "Library/Caches" : ".cache";

/**
 * Gives commands a home folder and caches of their own, which link to the toolchains and settings in the real home.
 * Returns the variables that lead there.
 */
export function prepareHome(own: string, cache: string, rules: readonly Rule[]): Record<string, string> {
  const real = realPath(homedir());
  ensureRealFolder(own);
  ensureRealFolder(cache);
  linkCaches(real, cache, rules);
  // Someone who works in the home folder, or has made it writable, means the real one.
  const home = ruleAt(real, rules)?.access === "write" ? real : own;
  if (home === own) linkHome(real, own, cache, rules);
  const caches = Object.entries(CACHES).map(([name, path]) => [name, join(cache, path)]);
  const moved = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"].flatMap((name) => {
    const path = process.env[name];
    return path && isInside(path, homedir()) ? [[name, join(home, relative(homedir(), path))]] : [];
  });
  // What a command installs comes last, so that it cannot replace a program that a gate runs.
  const installed = [join(cache, CACHES.GOBIN), join(cache, CACHES.CARGO_HOME, "bin"), join(home, ".local/bin")];
  const path = [visibleSearchPath(process.env.PATH ?? "/usr/bin:/bin"), ...installed].join(delimiter);
  return { ...Object.fromEntries([...caches, ...moved]), HOME: home, PATH: path };
}

/** Java takes its home from the user database and ignores TMPDIR, so it must be told both. */
export function javaOptions({ HOME, TMPDIR, XDG_CACHE_HOME }: Record<string, string>): string {
  const properties = { "user.home": HOME, "java.io.tmpdir": TMPDIR, "maven.repo.local": `${XDG_CACHE_HOME}/maven` };
  return Object.entries(properties)
    .map(([name, path = ""]) => `-D${name}=${/[\s']/.test(path) ? `"${path}"` : path}`)
    .join(" ");
}

function linkHome(real: string, own: string, cache: string, rules: readonly Rule[]): void {
  const treat: Treatment = (path) => {
    if (!STARTED_AFRESH.includes(path)) return OPENED.test(path) ? "open" : "link";
    return ruleAt(join(real, path), rules)?.access === "write" ? "link" : "skip";
  };
  linkEntries(real, own, rules, treat);
  // Programs that ignore XDG_CACHE_HOME use the chat's cache too.
  for (const path of new Set([".cache", USERS_CACHE])) addLink(cache, join(own, path));
}

function linkCaches(real: string, cache: string, rules: readonly Rule[]): void {
  const { XDG_CACHE_HOME, CARGO_HOME, GOPATH } = process.env;
  const only =
    (treatment: "link" | "open", names: string[]): Treatment =>
    (path) =>
      names.includes(path) ? treatment : path.includes("/") && !path.includes("/.") ? "link" : "skip";
  linkEntries(XDG_CACHE_HOME || join(real, USERS_CACHE), cache, rules, only("open", BROWSERS));
  const [cargo, go] = [join(cache, CACHES.CARGO_HOME), join(cache, CACHES.GOPATH)];
  if (![cargo, go].every(addFolder)) return;
  // Earlier versions mounted Cargo's settings, which left an empty file in the link's place.
  if (inspect(join(cargo, "config.toml"))?.size === 0) rmSync(join(cargo, "config.toml"));
  const settings = ["config.toml", "config", "credentials.toml"];
  linkEntries(CARGO_HOME || join(real, ".cargo"), cargo, rules, only("link", settings));
  linkEntries(GOPATH?.split(delimiter)[0] || join(real, "go"), go, rules, only("open", ["bin"]));
}
