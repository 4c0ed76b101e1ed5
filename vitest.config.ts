import { defineConfig } from "vitest/config";
import { SlowFirst } from "./test/kit/slow-first.ts";
import { SlowestFiles } from "./test/kit/slowest-files.ts";

const common = {
  // Timeouts only end a hung test. No test asserts on speed.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 60_000, interval: 50 } },
  // A worker loads the source once for all its files, so a test must not mock a module or leave a global changed.
  isolate: false,
  // Code that runs in the tests' own process must not read the settings of whoever runs them.
  env: { XDG_CONFIG_HOME: "/nonexistent" },
};
const INSTALL = "test/install.test.ts";
const FAST = [
  "test/{adapters,analysis,config,core}/**/*.test.ts",
  // Not its folder both-stores, which needs PostgreSQL.
  "test/supervisor/*.test.ts",
  "test/store/job-format.test.ts",
];

export default defineConfig({
  test: {
    // Most tests wait for processes, so even two cores are worth sharing.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
    reporters: ["default", new SlowestFiles()],
    projects: [
      // For `npm run test:fast`. These need no build, agent CLI, browser or PostgreSQL.
      { test: { ...common, name: "fast", include: FAST } },
      {
        test: {
          ...common,
          name: "local",
          include: ["test/**/*.test.ts"],
          exclude: ["test/agents/**", INSTALL, ...FAST],
        },
      },
      // These drive real agent CLIs, and run only under scripts/offline.sh.
      { test: { ...common, name: "agents", include: ["test/agents/**/*.test.ts"], exclude: ["**/node_modules/**"] } },
      // The only tests that need the network, for the package registry.
      { test: { ...common, name: "install", include: [INSTALL] } },
    ],
  },
});
