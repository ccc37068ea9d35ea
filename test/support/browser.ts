import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM =
  process.env.CHROMIUM_PATH ??
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find((path) => existsSync(path));

export function launchBrowser(): Promise<Browser> {
  if (!CHROMIUM) throw new Error("Chromium is not on PATH. Install it, or set CHROMIUM_PATH.");
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
  return chromium.launch({ executablePath: CHROMIUM, args: [...args, "--no-first-run"] });
}
