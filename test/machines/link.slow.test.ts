import { once } from "node:events";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { DeliveryError } from "../../src/adapters/adapter.ts";
import { Unanswered } from "../../src/machines/failures.ts";
import { Link } from "../../src/machines/link.ts";
import { openQueues } from "../../src/machines/queues.ts";
import { sharedList, writeRoster } from "../../src/machines/roster.ts";
import { createLog } from "../../src/util/log.ts";
import { askPostgres, askRedis, open, relay, servers } from "../store/backends.ts";
import { until } from "../support/until.ts";

const REDIS_DATABASE = 5;
const log = createLog("silent", String, false);
const ask = { name: "ask", input: z.string(), output: z.string(), timeoutMs: 20_000 };

async function linkAs(session: string, url: string) {
  const link = new Link(await openQueues(url), session, 3000, log);
  onTestFinished(() => link.close());
  return link;
}

describe.each(servers)("through $name", ({ name, available, create }) => {
  const it = test.skipIf(!available);

  it("a call carries any text whole, an error with its class, and a cancellation", async () => {
    const { url } = await create(REDIS_DATABASE);
    const [a, b] = [await linkAs("a", url), await linkAs("b", url)];
    b.serve(ask, (text) => text);
    // The odd start puts a cut between pieces inside a surrogate pair, whichever way the envelope falls.
    for (const start of ["\0\ud800", "\0\ud800x"]) {
      const text = start + "🎉".repeat(150_000);
      expect((await a.call("b", ask, text)) === text).toBe(true);
    }

    b.serve(ask, () => Promise.reject(new DeliveryError("Slow down", { kind: "retry", afterMs: 7 })));
    await expect(a.call("b", ask, "")).rejects.toMatchObject({ message: "Slow down", problem: { afterMs: 7 } });

    let served: AbortSignal | undefined;
    b.serve(ask, (_, { signal }) => {
      served = signal;
      return once(signal, "abort").then(String);
    });
    const caller = new AbortController();
    const cancelled = expect(a.call("b", ask, "", caller.signal)).rejects.toThrow("aborted");
    await until(() => served);
    caller.abort();
    await cancelled;
    await until(() => served?.aborted);
  });

  it("a call that nobody took is withdrawn, and a session that is over leaves nothing on the server", async () => {
    const { url } = await create(REDIS_DATABASE);
    const left = async () =>
      name === "Redis"
        ? (await askRedis(url, "KEYS", "*:late:*")).length
        : (await askPostgres(url, "SELECT 1 FROM bullmq.job UNION SELECT 1 FROM bullmq.event WHERE queue = 'late'"))
            .rowCount;
    const [a, waiting] = [await linkAs("a", url), await openQueues(url)];
    onTestFinished(() => waiting.close());
    await expect(a.call("late", { ...ask, timeoutMs: 50 }, "")).rejects.toThrow(Unanswered);
    expect(await until(left)).toBeGreaterThan(0);
    const queue = waiting.queue("late");
    await until(async () => (await queue.getWaitingCount()) === 0);

    const pending = expect(a.call("late", ask, "")).rejects.toThrow("has gone");
    await until(() => queue.getWaitingCount());
    a.forget("late");
    await pending;
    await until(async () => (await left()) === 0);
  });

  it("calls work again after their connections were reset or went silent", async () => {
    const { url } = await create(REDIS_DATABASE);
    const line = await relay(url);
    const [a, b] = [await linkAs("a", line.url), await linkAs("b", url)];
    b.serve(ask, (text) => text);
    for (const fault of [() => {}, line.resetClientSide, line.silence]) {
      fault();
      // Each pooled connection that has gone silent may have to time out in its turn.
      const call = () => a.call("b", { ...ask, timeoutMs: 2000 }, "back").catch(() => "");
      expect(await until(call, "an answer", 90_000)).toBe("back");
    }
  }, 200_000);

  it("a fenced view writes only while the fence names it", async () => {
    const options = await create(REDIS_DATABASE);
    const [gateway, machine] = [await open(options), await open(options)];
    const view = machine.fenced("fence", "first");
    await expect(view.write("chat", 0)).rejects.toThrow("lease has ended");
    await gateway.write("fence", "first");
    await Promise.all([view.write("chat", 1), view.write("other", 1), view.remove("other")]);
    expect([await gateway.read("chat", z.int()), await gateway.read("other", z.int())]).toEqual([1, undefined]);

    // Of the writes that race with the change, none lands after it.
    const racing = (async () => {
      for (let value = 2; ; value++) await view.write("chat", value);
    })().catch(String);
    await gateway.write("fence", "second");
    const atChange = await gateway.read("chat", z.int());
    expect(await racing).toContain("lease has ended");
    await expect(view.remove("chat")).rejects.toThrow("lease has ended");
    expect(await view.read("chat", z.int())).toBe(atChange);
  });
});

test("a shared list is what all machines have added, and none can remove another's entry", async () => {
  const store = await open();
  await writeRoster(store, { version: "1", gateway: "g", names: ["a", "b"] });
  const [gateway, a, b] = ["gateway", "a", "b"].map((own) => sharedList(store, own, "busy"));
  await Promise.all([gateway.add("1"), a.add("1"), a.add("2"), b.add("3")]);
  await b.remove("2");
  expect((await gateway.list()).sort()).toEqual(["1", "2", "3"]);
});
