import { SettingsError } from "../../src/settings/load.ts";
import { resolveSettings } from "../../src/settings/resolve.ts";

/** Validates names and values that come from no file. */
export function parseSettings(values: Record<string, string>, cwd: string) {
  const { settings, problems } = resolveSettings(values, cwd);
  if (problems.length > 0) throw new SettingsError(problems.map(({ text }) => text));
  return settings;
}
