import { type ZodType, z } from "zod";
import { type Store, skipDamaged } from "./store.ts";

const PAGE_SIZE = 100;

interface Entry<T> {
  sequence: number;
  value: T;
}

/** A log that keeps its last `size` entries by reusing slots, so a log of a finite size never needs pruning. */
export class Ring<T> {
  constructor(
    private readonly store: Store,
    private readonly name: string,
    private readonly size: number,
    private readonly schema: ZodType<T>,
  ) {}

  put(sequence: number, value: T): Promise<void> {
    return this.store.write(this.slot(sequence), { sequence, value });
  }

  remove(sequence: number): Promise<void> {
    return this.store.remove(this.slot(sequence));
  }

  /** The entries from `from` up to but not including `to`, except overwritten, missing and damaged entries. */
  async range(from: number, to: number): Promise<Entry<T>[]> {
    const schema = z.object({ sequence: z.int(), value: this.schema });
    const first = Math.max(from, 0);
    // However wide the range, each slot is read once.
    const end = Math.min(to, first + this.size);
    const entries: Entry<T>[] = [];
    for (let start = first; start < end; start += PAGE_SIZE) {
      const reads = Array.from({ length: Math.min(PAGE_SIZE, end - start) }, (_, offset) =>
        this.store.read(this.slot(start + offset), schema).catch(skipDamaged),
      );
      for (const entry of await Promise.all(reads)) {
        if (entry && entry.sequence >= from && entry.sequence < to) entries.push(entry);
      }
    }
    return entries.sort((a, b) => a.sequence - b.sequence);
  }

  private slot(sequence: number): string {
    return `ring:${this.name}:${sequence % this.size}`;
  }
}
