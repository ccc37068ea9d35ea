import { withDefaults } from "../goal/contract/defaults.ts";
import { type Contract, type Defaults, defaultsSchema, type Gate } from "../goal/terms.ts";
import type { Store } from "../store/store.ts";
import { realPath } from "../workspace/paths.ts";
import type { Folder } from "./folder.ts";

/** The terms that /project has stored. They belong to the folder, so they hold in every chat that works there. */
export class ProjectDefaults {
  constructor(
    private readonly folder: Pick<Folder, "path">,
    private readonly parts: { store: Store; setup?: Gate; machine?: string; shipsOnlyIfAsked?: boolean },
  ) {}

  read(): Promise<Defaults | undefined> {
    return this.parts.store.read(this.key, defaultsSchema);
  }

  write(defaults: Defaults | undefined): Promise<void> {
    return defaults ? this.parts.store.write(this.key, defaults) : this.parts.store.remove(this.key);
  }

  async addTo(contract: Contract): Promise<Contract> {
    const merged = withDefaults(contract, await this.read());
    const { setup = merged.setup, shipsOnlyIfAsked } = this.parts;
    return { ...merged, setup, ship: shipsOnlyIfAsked ? undefined : merged.ship };
  }

  private get key(): string {
    const path = realPath(this.folder.path);
    // The same path on another machine is another folder.
    return this.parts.machine ? `project:${this.parts.machine}:${path}` : `project:${path}`;
  }
}
