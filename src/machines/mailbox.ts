import { setTimeout as sleep } from "node:timers/promises";
import type { Job, Queue, Worker } from "bullmq";
import { z } from "zod";
import { setRecent } from "../util/recent.ts";
import { randomId } from "../util/text.ts";
import type { Queues } from "./queues.ts";

/** A file goes in pieces, so that it holds up neither the lease nor other chats on a slow line. */
const PIECE_LENGTH = 128 * 1024;
const MAX_INCOMPLETE = 64;
/** Room for every machine, and for some sessions that got an answer and never joined. */
const MAX_PEERS = 256;
const CONCURRENCY = 16;
const CHECKS_PER_LEASE = 10;
const LONGEST_CHECK_INTERVAL_MS = 3000;
const CLOSE_WITHIN_MS = 1000;

const pieceSchema = z.object({ id: z.string(), index: z.int(), total: z.int(), text: z.string() });

/** How often a lease is renewed, and how often the gateway looks at its machines. */
export function checkIntervalOf(leaseMs: number): number {
  return Math.min(leaseMs / CHECKS_PER_LEASE, LONGEST_CHECK_INTERVAL_MS);
}

/** One process's BullMQ queue, and its connections to its peers' queues. A text arrives once or not at all. */
export class Mailbox {
  private readonly worker: Worker;
  private readonly peers = new Map<string, Queue>();
  private readonly incomplete = new Map<string, Map<number, string>>();
  private onLeaseRenewed: (() => void) | undefined;

  constructor(
    private readonly queues: Queues,
    readonly address: string,
    leaseMs: number,
    private readonly onText: (text: string) => void,
  ) {
    const options = { concurrency: CONCURRENCY, lockDuration: leaseMs, lockRenewTime: checkIntervalOf(leaseMs) };
    this.worker = queues.worker(address, (job) => this.take(job), options);
    this.worker.on("locksRenewed", ({ jobIds }) => jobIds.includes("lease") && this.onLeaseRenewed?.());
  }

  /** The lease is a job that never ends. BullMQ renews its lock for as long as the process reaches the server. */
  async holdLease(onRenewed: () => void): Promise<void> {
    this.onLeaseRenewed = onRenewed;
    await this.queueOf(this.address).add("lease", {}, { jobId: "lease" });
  }

  /** Resolves to a function that withdraws the text if it is still unread. */
  async send(address: string, text: string): Promise<() => void> {
    const queue = this.queueOf(address);
    const [id, total] = [randomId(), Math.ceil(text.length / PIECE_LENGTH)];
    const jobIds: string[] = [];
    const withdraw = (): void => {
      for (const jobId of jobIds) queue.remove(jobId).catch(() => {});
    };
    for (let index = 0; index < total; index++) {
      // PostgreSQL rejects half a surrogate pair. JSON escapes the halves that a cut leaves.
      const piece = JSON.stringify(text.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH));
      const job = await queue.add("piece", { id, index, total, text: piece }).catch((error) => {
        withdraw();
        // A queue that failed while it was connecting would go on failing.
        if (this.peers.get(address) === queue) this.peers.delete(address);
        void queue.close().catch(() => {});
        throw error;
      });
      jobIds.push(job.id ?? "");
    }
    return withdraw;
  }

  /** Deletes the queue of a process that is gone. Any lease in the queue goes too. */
  async remove(address: string): Promise<void> {
    const queue = this.queueOf(address);
    this.peers.delete(address);
    await queue.obliterate({ force: true }).catch(() => {});
    await queue.close().catch(() => {});
  }

  async close(): Promise<void> {
    const closeAll = async (): Promise<void> => {
      await this.worker.close(true);
      await this.remove(this.address);
      await Promise.all([...this.peers.values()].map((queue) => queue.close()));
      await this.queues.close();
    };
    await Promise.race([closeAll().catch(() => this.queues.close()), sleep(CLOSE_WITHIN_MS)]);
  }

  private queueOf(address: string): Queue {
    const queue = this.peers.get(address) ?? this.queues.queue(address);
    const [leastUsed] = this.peers.values();
    if (this.peers.size === MAX_PEERS && !this.peers.has(address)) leastUsed?.close().catch(() => {});
    setRecent(this.peers, address, queue, MAX_PEERS);
    return queue;
  }

  private async take({ name, data }: Job): Promise<void> {
    if (name === "lease") return new Promise(() => {});
    const { id, index, total, text } = pieceSchema.parse(data);
    const pieces = (this.incomplete.get(id) ?? new Map()).set(index, JSON.parse(text));
    if (pieces.size < total) return setRecent(this.incomplete, id, pieces, MAX_INCOMPLETE);
    this.incomplete.delete(id);
    this.onText(Array.from({ length: total }, (_, each) => pieces.get(each)).join(""));
  }
}
