import { z } from "zod";
import { fingerprint } from "../util/text.ts";
import { Batcher } from "./batcher.ts";
import { type Store, skipDamaged } from "./store.ts";

const bucketSchema = z.array(z.string());

type Membership = [id: string, present: boolean];

export type Ids = Pick<IdSet, "add" | "remove" | "list">;

/** An index of ids, spread over buckets so that a change rewrites few of them. Share one instance per name. */
export class IdSet {
  private readonly buckets: Batcher<Membership>[];

  constructor(
    private readonly store: Store,
    private readonly name: string,
    buckets = 64,
  ) {
    this.buckets = Array.from({ length: buckets }, (_, bucket) => new Batcher((batch) => this.apply(bucket, batch)));
  }

  add(id: string): Promise<void> {
    return this.change(id, true);
  }

  remove(id: string): Promise<void> {
    return this.change(id, false);
  }

  /** In no particular order. */
  async list(): Promise<string[]> {
    return (await Promise.all(this.buckets.map((_, bucket) => this.read(bucket)))).flat();
  }

  private async change(id: string, present: boolean): Promise<void> {
    await this.buckets[Number.parseInt(fingerprint(id), 16) % this.buckets.length]?.add([id, present]);
  }

  private async apply(bucket: number, batch: Membership[]): Promise<void> {
    const ids = new Set(await this.read(bucket));
    const changes = [...new Map(batch)].filter(([id, present]) => ids.has(id) !== present);
    for (const [id, present] of changes) {
      if (present) ids.add(id);
      else ids.delete(id);
    }
    if (changes.length > 0) await this.store.write(this.key(bucket), [...ids]);
  }

  private async read(bucket: number): Promise<string[]> {
    return (await this.store.read(this.key(bucket), bucketSchema).catch(skipDamaged)) ?? [];
  }

  private key(bucket: number): string {
    return `set:${this.name}:${bucket}`;
  }
}
