import { expect, it } from "vitest";
import { systemClock } from "../../src/host/clock.ts";
import { withTimeout } from "../../src/supervisor/timeout.ts";

it("cuts off work that ignores a signal which was aborted before it began", async () => {
  expect(await withTimeout(systemClock, 3_600_000, AbortSignal.abort("stop"), () => new Promise(() => {}))).toEqual({
    error: "stop",
    cutOff: true,
  });
});
