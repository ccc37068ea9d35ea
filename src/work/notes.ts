import PQueue from "p-queue";
import { z } from "zod";
import { type Store, skipDamaged } from "../store/store.ts";

const notesSchema = z.array(z.string());
/** Several chats share a repository's notes. */
const writes = new PQueue({ concurrency: 1 });

/** What the user has taught Goalpost about a project. The agent and the judge read them anew for every job. */
export class ProjectNotes {
  /** `places` names the project: by its repository if it has one, and by its folder, which may have had notes before. */
  constructor(
    private readonly store: Store,
    readonly places: () => string[],
  ) {}

  async read(places = this.places()): Promise<string[]> {
    const lists = await Promise.all(
      places.map((place) => this.store.read(keyOf(place), notesSchema).catch(skipDamaged)),
    );
    return [...new Set(lists.flatMap((notes) => notes ?? []))];
  }

  /** Resolves to the notes as they are afterwards. */
  change(edit: (notes: string[]) => string[], places = this.places()): Promise<string[]> {
    const [first = "", ...others] = places.map(keyOf);
    return writes.add(async () => {
      const notes = edit(await this.read(places));
      await (notes.length > 0 ? this.store.write(first, notes) : this.store.remove(first));
      for (const key of others) await this.store.remove(key);
      return notes;
    });
  }
}

function keyOf(place: string): string {
  return `notes:${place}`;
}
