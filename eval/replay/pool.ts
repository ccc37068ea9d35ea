import { join } from "node:path";
import PQueue from "p-queue";
import { Checkout, type Setting } from "./checkout.ts";

/** Lends one checkout to each job. They are made when first needed, since cached answers need none. */
export class Pool {
  private readonly queue: PQueue;
  private readonly free: Checkout[] = [];
  private made = 0;

  constructor(
    private readonly root: string,
    readonly setting: Setting,
    jobs: number,
  ) {
    this.queue = new PQueue({ concurrency: jobs });
  }

  use<T>(job: (checkout: Checkout) => Promise<T>): Promise<T> {
    return this.queue.add(async () => {
      this.setting.signal.throwIfAborted();
      const checkout = this.free.pop() ?? (await Checkout.make(join(this.root, `job-${++this.made}`), this.setting));
      return job(checkout).finally(() => this.free.push(checkout));
    });
  }

  idle(): Promise<void> {
    return this.queue.onIdle();
  }
}
