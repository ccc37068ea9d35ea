import { expect, test } from "vitest";
import { scene } from "../support/scene.ts";

test("without machines, /machine says how to add them", async () => {
  const { user } = await scene();
  expect(await user.asks("/machine")).toContain("GOALPOST_MACHINES=on");
});
