import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Defaults } from "../../goal/terms.ts";
import type { Settings } from "../../settings/settings.ts";
import { openStore } from "../../store/index.ts";
import { DamagedRecord, StoreError } from "../../store/store.ts";
import { Refusal } from "../../util/errors.ts";
import { ProjectDefaults } from "../../work/defaults.ts";

/** The folder's /project terms. No store is made for this, and no lock is taken, so a gateway may be running. */
export async function storedTermsOf(path: string, { dataDir, storeUrl: url }: Settings): Promise<Defaults | undefined> {
  if (!url && !existsSync(join(dataDir, "goalpost.db"))) return undefined;
  const store = await openStore({ dataDir, url });
  try {
    return await new ProjectDefaults({ path }, { store }).read();
  } catch (error) {
    if (!(error instanceof StoreError || error instanceof DamagedRecord)) throw error;
    throw new Refusal(`The folder's /project terms cannot be read. ${error.message}`);
  } finally {
    await store.close();
  }
}
