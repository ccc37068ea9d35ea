import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprint, parseJson } from "../../src/util/text.ts";
import type { Pool } from "./pool.ts";
import type { Ran } from "./shell.ts";

/** Says whether the gate passes on a tree, by a plain run that Goalpost has no part in. */
export class Truth {
  constructor(
    private readonly pool: Pool,
    private readonly folder: string,
    private readonly rechecks: boolean,
  ) {
    mkdirSync(folder, { recursive: true });
  }

  /** `parent` is only where the checkout starts. The answer depends on the tree and the commands alone. */
  async of(parent: string, tree: string): Promise<Ran> {
    const { folder, gate, install, build } = this.pool.setting.project;
    const file = join(this.folder, `${tree}-${fingerprint(JSON.stringify([folder, gate, install, build]))}.json`);
    const known = !this.rechecks && existsSync(file) && parseJson(readFileSync(file, "utf8"));
    if (known) return known as Ran;
    const ran = await this.pool.use(async (checkout): Promise<Ran> => {
      const applied = await checkout.run(checkout.startAt(parent, tree));
      if (!applied.passed) return applied;
      const built = build ? await checkout.run(build) : undefined;
      return built?.passed === false ? built : checkout.run(gate);
    });
    writeFileSync(file, JSON.stringify(ran));
    return ran;
  }
}
