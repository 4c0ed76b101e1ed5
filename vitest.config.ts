import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["**/node_modules/**"],
    // Timeouts only end a hung test. No test asserts on speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
