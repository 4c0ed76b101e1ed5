import { defineConfig } from "vitest/config";

// Timeouts only end a hung test. No test asserts on speed.
const common = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 60_000, interval: 50 } } };

export default defineConfig({
  test: {
    // Most tests wait for processes, so even two cores are worth sharing.
    maxWorkers: 4,
    projects: [
      { test: { ...common, name: "local", include: ["test/**/*.test.ts"], exclude: ["test/agents/**"] } },
      // These drive real agent CLIs, and run only under scripts/offline.sh.
      { test: { ...common, name: "agents", include: ["test/agents/**/*.test.ts"], exclude: ["**/node_modules/**"] } },
    ],
  },
});
