import { readFileSync } from "node:fs";
import { Refusal } from "../util/errors.ts";

function installed(file: string): string {
  return readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");
}

let own: string | undefined;

/**
 * Installs from different commits share a version number, so the build's checksum of the source is included. The
 * files are read once, since an upgrade may replace them under a process that still runs the old code.
 */
export function version(): string {
  own ??= `${JSON.parse(installed("package.json")).version} (build ${installed("dist/source.cksum").split(" ")[0]})`;
  return own;
}

/** The gateway and its machines write the same records, and an older version would drop unknown fields. */
export function checkVersions({ gateway, machine }: Record<"gateway" | "machine", string>): void {
  if (gateway === machine) return;
  throw new Refusal(
    `This machine has Goalpost ${machine}, and the gateway has ${gateway}. They write the same records, so install the same version on both.`,
  );
}
