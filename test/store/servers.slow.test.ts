import { describe, expect, test, vi } from "vitest";
import { StoreError } from "../../src/store/store.ts";
import { Refusal } from "../../src/util/errors.ts";
import { until } from "../support/until.ts";
import { open, relay, servers } from "./backends.ts";
import { anything, describeBackend, failureOf } from "./every-backend.ts";
import { pgbouncer } from "./pgbouncer.ts";

for (const backend of [...servers, pgbouncer("transaction"), pgbouncer("session")]) describeBackend(backend);

for (const backend of [...servers, pgbouncer("transaction")]) {
  describe.runIf(backend.available)(`${backend.name} outages`, () => {
    test("calls fail while the server is away, and work when it is back", async () => {
      const options = await backend.create();
      const link = await relay(options.url);
      const store = await open({ ...options, url: link.url });
      await store.write("key", 1);
      link.cut();
      await expect(store.write("key", 2)).rejects.toThrow(StoreError);
      await expect(store.read("key", anything)).rejects.toThrow(StoreError);
      await expect(store.remove("key")).rejects.toThrow(StoreError);
      await expect(store.check()).rejects.toThrow(StoreError);
      await expect(open({ ...options, url: link.url })).rejects.toThrow(/GOALPOST_STORE_URL/);
      await link.restore();
      await until(async () => !(await failureOf(store.check())));
      expect(await store.read("key", anything)).toBe(1);
    });

    test("a gateway learns that another took over during its outage", async () => {
      const options = await backend.create();
      const link = await relay(options.url);
      const onLost = vi.fn();
      await (await open({ ...options, url: link.url })).lockGateway(onLost);
      link.cut();
      await (await open(options)).lockGateway(() => {});
      await link.restore();
      await until(() => onLost.mock.calls.length > 0);
      expect(onLost).toHaveBeenCalledOnce();
    });

    test.each(["resetClientSide", "silence"])(
      "after %s, a gateway takes its own lock back and writes",
      async (fault) => {
        const options = await backend.create();
        const link = await relay(options.url);
        const onLost = vi.fn();
        const store = await open({ ...options, url: link.url });
        await store.lockGateway(onLost);
        const stale = link[fault]();
        await until(async () => !(await failureOf(store.check())));
        // Only the gateway can have made the server hang up on its old lock.
        await until(() => stale.some(({ far }) => far.readableEnded || far.destroyed));
        expect(await failureOf((await open(options)).lockGateway(() => {}))).toBeInstanceOf(Refusal);
        expect(onLost).not.toHaveBeenCalled();
      },
    );

    test("a refused login names the setting and not the password", async () => {
      const options = await backend.create();
      // The server's error repeats the user's name, so this one would show the password.
      const url = Object.assign(new URL(options.url), { username: "wrong-word", password: "wrong-word" }).href;
      const error = await failureOf(open({ ...options, url }));
      expect(error).toBeInstanceOf(Refusal);
      expect(error.message).toContain("GOALPOST_STORE_URL");
      expect(error.message).not.toContain("wrong-word");
    });
  });
}
