import { existsSync } from "node:fs";
import { join } from "node:path";
import { GATEWAY } from "../../chat/record.ts";
import type { Defaults } from "../../goal/terms.ts";
import { ProjectChecks } from "../../project/stored.ts";
import type { Settings } from "../../settings/settings.ts";
import { openStore } from "../../store/index.ts";
import { DamagedRecord, StoreError } from "../../store/store.ts";
import { Refusal } from "../../util/errors.ts";
import { ProjectDefaults } from "../../work/defaults.ts";

interface StoredTerms {
  defaults?: Defaults;
  /** The user has dropped the checks that Goalpost finds. */
  areChecksOff?: boolean;
}

/** The folder's /project terms. No store is made for this, and no lock is taken, so a gateway may be running. */
export async function storedTermsOf(path: string, { dataDir, storeUrl: url }: Settings): Promise<StoredTerms> {
  if (!url && !existsSync(join(dataDir, "goalpost.db"))) return {};
  const store = await openStore({ dataDir, url });
  try {
    const checks = new ProjectChecks(store, GATEWAY, () => [`${GATEWAY}:${path}`]);
    return { defaults: await new ProjectDefaults({ path }, { store }).read(), areChecksOff: await checks.areOff() };
  } catch (error) {
    if (!(error instanceof StoreError || error instanceof DamagedRecord)) throw error;
    throw new Refusal(`The folder's /project terms cannot be read. ${error.message}`);
  } finally {
    await store.close();
  }
}
