import { expect, it } from "vitest";
import { HOUR, supervised } from "../kit/supervisor.ts";

it("remembers a context's settings, over the project's", async () => {
  const { breaker } = await supervised({ breakers: { threshold: 1, on_open: "rollback" } });
  await breaker("record-error", "own", { chosen: { threshold: 2, windowMs: HOUR } });
  await breaker("record-success", "own");
  expect(await breaker("record-error", "own")).toMatchObject({ state: "open", action: "rollback", threshold: 2 });
  expect((await breaker("record-error", "plain")).state).toBe("open");
});

it.each([
  [
    "Please try again in 9.4s: rate limit reached",
    { action: "retry", failure_class: "rate_limit", retry_after_s: 9.4 },
  ],
  ["Not logged in · Please run /login", { action: "escalate", failure_class: "auth", retry_after_s: null }],
])("answers the error %j", async (message, answer) => {
  const { breaker } = await supervised({});
  expect(await breaker("record-error", "c", { message })).toMatchObject(answer);
});
