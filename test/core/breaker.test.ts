import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { askBreaker, CLOSED, tellBreaker, viewBreaker } from "../../src/core/breaker.ts";
import { chooseRecovery, STRATEGIES } from "../../src/core/recovery.ts";

const MINUTE = 60_000;

function makeBreaker(more = {}) {
  const settings = { threshold: 3, windowMs: null, cooldownMs: 5 * MINUTE, maxCooldownMs: 15 * MINUTE, ...more };
  let stored = JSON.stringify(CLOSED);
  const self = {
    nowMs: 0,
    view: () => viewBreaker(JSON.parse(stored), settings, self.nowMs),
    tell(outcome, holder = undefined) {
      stored = JSON.stringify(tellBreaker(JSON.parse(stored), settings, { outcome, holder }, self.nowMs));
      return self.view().state;
    },
    ask(holder) {
      const { breaker, admitted } = askBreaker(JSON.parse(stored), settings, holder, self.nowMs);
      stored = JSON.stringify(breaker);
      return admitted;
    },
  };
  return self;
}

function pastCooldown() {
  const breaker = makeBreaker();
  for (let n = 0; n < 3; n++) breaker.tell("failure");
  breaker.nowMs += 5 * MINUTE;
  return breaker;
}

describe("a breaker", () => {
  it.each([
    ["in a row, however far apart", { windowMs: MINUTE }, "FFF", 60 * MINUTE, "open"],
    ["within the window, despite successes", { windowMs: 10 * MINUTE }, "FSFSF", MINUTE, "open"],
    ["with successes between, outside the window", { windowMs: 3 * MINUTE }, "FSFSF", MINUTE, "closed"],
    ["with successes between and no window", {}, "FFSFF", 0, "closed"],
  ])("takes three failures %s", (_, settings, results, gapMs, state) => {
    const breaker = makeBreaker(settings);
    for (const result of results) {
      breaker.nowMs += gapMs;
      breaker.tell(result === "F" ? "failure" : "success");
    }
    expect(breaker.view().state).toBe(state);
  });

  it("stays open to its first deadline through late results", () => {
    const breaker = makeBreaker();
    for (const holder of ["a", "b", "c"]) breaker.tell("failure", holder);
    breaker.nowMs += MINUTE;
    expect([breaker.tell("success", "d"), breaker.tell("failure", "e")]).toEqual(["open", "open"]);
    expect(breaker.view()).toEqual({ state: "open", errors: 4, waitMs: 4 * MINUTE });
  });

  it.each([
    ["succeeds", (breaker) => breaker.tell("success", "probe"), "closed", true],
    ["fails", (breaker) => breaker.tell("failure", "probe"), "open", false],
    [
      "is cancelled, or ends in an error that does not count",
      (breaker) => breaker.tell("void", "probe"),
      "half_open",
      true,
    ],
    ["dies silently", (breaker) => (breaker.nowMs += 5 * MINUTE), "half_open", true],
    ["is still out when a straggler succeeds", (breaker) => breaker.tell("success", "straggler"), "half_open", false],
  ])("lets one probe pass, which %s", (_, end, state, nextPasses) => {
    const breaker = pastCooldown();
    expect([breaker.view().state, breaker.ask("probe"), breaker.ask("second")]).toEqual(["half_open", true, false]);
    end(breaker);
    expect([breaker.view().state, breaker.ask("next")]).toEqual([state, nextPasses]);
  });

  it("doubles its cooldown with each failed probe, up to the maximum", () => {
    const breaker = pastCooldown();
    const waits = [1, 2, 3].map(() => {
      breaker.ask("probe");
      breaker.tell("failure", "probe");
      const { waitMs } = breaker.view();
      breaker.nowMs += waitMs;
      return waitMs / MINUTE;
    });
    expect(waits).toEqual([10, 15, 15]);
  });

  it("never has two live probes, and is never shut for longer than its maximum", () => {
    const event = fc.tuple(
      fc.constantFrom("ask", "success", "failure", "failure", "void"),
      fc.constantFrom("a", "b", "c"),
      fc.nat(4 * MINUTE),
    );
    const property = fc.property(fc.array(event, { minLength: 30, maxLength: 80 }), (events) => {
      const breaker = makeBreaker({ threshold: 2 });
      let probe = null;
      for (const [type, holder, gapMs] of events) {
        breaker.nowMs += gapMs;
        if (type !== "ask") breaker.tell(type, holder);
        if (type !== "ask" && probe?.holder === holder) probe = null;
        if (type === "ask" && breaker.view().state !== "closed" && breaker.ask(holder)) {
          expect(probe === null || breaker.nowMs >= probe.atMs + 5 * MINUTE).toBe(true);
          probe = { holder, atMs: breaker.nowMs };
        }
        expect(breaker.view().waitMs).toBeLessThanOrEqual(15 * MINUTE);
      }
    });
    fc.assert(property, { seed: 8, numRuns: 200 });
  });
});

describe("nextStep", () => {
  const step = (failure, history = {}, settings = {}) =>
    chooseRecovery(
      { class: "tool_error", retryAfterS: null, fromTool: false, ...failure },
      { errors: 1, open: false, waits: 0, ...history },
      { strategy: STRATEGIES.autofix, onOpen: "escalate", classes: {}, ...settings },
    );

  it("follows the strategy below the threshold, and on_open at it", () => {
    expect(
      [step({}), step({}, { open: true }), step({}, {}, { strategy: STRATEGIES.escalation })].map(
        ({ action }) => action,
      ),
    ).toEqual(["retry", "escalate", "escalate"]);
    expect(["rollback", "skip"].map((onOpen) => step({}, { open: true }, { onOpen }).action)).toEqual([
      "rollback",
      "skip",
    ]);
  });

  it("takes a strategy of the user's own", () => {
    const strategy = {
      onError: ({ failure }) => (failure.class === "retrieval_empty" ? "skip" : "retry"),
      onOpen: () => "rollback",
    };
    expect([step({ class: "retrieval_empty" }, {}, { strategy }), step({}, { open: true }, { strategy })]).toEqual([
      { action: "skip" },
      { action: "rollback" },
    ]);
  });

  it("waits out a provider with backoff or its stated delay, five times", () => {
    expect([0, 1, 4].map((waits) => step({ class: "overloaded" }, { waits, open: true }).waitMs)).toEqual([
      5000, 10_000, 80_000,
    ]);
    expect(step({ class: "rate_limit", retryAfterS: 9.432 }).waitMs).toBe(9432);
    expect(step({ class: "rate_limit" }, { waits: 5 })).toEqual({ action: "escalate", toHuman: true, waitedOut: true });
  });

  it("sends a tool's timeout back to the agent, and auth and permission to a person unless told otherwise", () => {
    expect(step({ class: "timeout", fromTool: true })).toEqual({ action: "retry" });
    expect([step({ class: "auth" }), step({ class: "permission" })]).toEqual(
      Array(2).fill({ action: "escalate", toHuman: true }),
    );
    expect(step({ class: "permission" }, {}, { classes: { permission: { action: "retry" } } })).toEqual({
      action: "retry",
    });
  });
});
