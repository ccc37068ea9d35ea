import { defineConfig } from "vitest/config";
import type { Reporter } from "vitest/node";

/** Only a test that mounts a file system may skip, since no package gives a machine the right to do that. */
function refuseSkips(): Reporter {
  let filter: string | undefined;
  return {
    onInit({ config }) {
      filter = config.tagsFilter?.[0];
    },
    onTestRunEnd(modules) {
      for (const test of modules.flatMap(({ children }) => [...children.allTests("skipped")])) {
        const isInOtherSuite = filter === (test.tags.includes("slow") ? "!slow" : "slow");
        if (isInOtherSuite || test.result().note?.startsWith("needs root")) continue;
        console.error(`Could not run, and TEST_REQUIRE_ALL is set: ${test.fullName}`);
        process.exitCode = 1;
      }
    },
  };
}

const SLOW = "test/**/*.slow.test.ts";
/** `.ci/agents.sh` sets the variable, once it has installed the agents and cut off the network. */
const suites = process.env.TEST_INSTALLED_AGENTS
  ? [{ name: "installed", include: ["test/installed/*.check.ts"] }]
  : [
      { name: "quick", include: ["test/**/*.test.ts"], exclude: [SLOW] },
      { name: "slow", include: [SLOW], testTimeout: 180_000 },
    ];

export default defineConfig({
  test: {
    projects: suites.map((test) => ({ extends: true, test })),
    tags: [{ name: "slow", timeout: 180_000 }],
    // Scenarios run real commands, and a loaded machine must not fail them.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Scenarios also wait, so two cores need more than two workers.
    maxWorkers: 4,
    // Files share their worker, so that the program and its libraries are loaded and compiled once.
    isolate: false,
    unstubEnvs: true,
    setupFiles: ["test/support/real-clock.ts"],
    // Node.js loads the built program itself, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
    reporters: process.env.TEST_REQUIRE_ALL ? ["default", refuseSkips()] : ["default"],
  },
});
