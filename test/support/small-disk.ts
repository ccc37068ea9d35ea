import { execFileSync } from "node:child_process";
import { mkdirSync, statfsSync } from "node:fs";
import { onTestFinished, type TestContext } from "vitest";

export const MB = 2 ** 20;

/** Mounts a file system of 50 MB and 3,000 inodes at `folder`, or skips the test. */
export function mountSmallDisk(folder: string, skip: TestContext["skip"]) {
  mkdirSync(folder, { recursive: true });
  try {
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=50m,nr_inodes=3000", "none", folder], { stdio: "ignore" });
  } catch {
    skip("needs root");
  }
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  return { folder, freeMegabytes: () => (statfsSync(folder).bavail * statfsSync(folder).bsize) / MB };
}
