import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { classify, FAILURE_CLASSES, type FailureClass, type FailureReport } from "../../src/core/failures/classify.ts";

/** A Friday. */
const NOW = { ms: Date.parse("2026-12-25T12:00:00Z"), timeZone: "UTC" };
const HOUR_S = 3600;
const DAY_S = 24 * HOUR_S;

/** Model-labelled. A message that names a time carries no delay, since that depends on the clock. */
const RECORDED: { text: string; class: FailureClass; retry_after_s?: number }[] = readFileSync(
  new URL("../fixtures/errors.jsonl", import.meta.url),
  "utf8",
)
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

describe("recorded messages", () => {
  const untilReset = [
    { time: "4:30pm (Asia/Seoul)", delayS: 19.5 * HOUR_S },
    { time: "|1798203600", delayS: HOUR_S },
    { time: "Dec 28th, 2026 3:05 PM", delayS: 3 * DAY_S + 3 * HOUR_S + 300 },
  ];

  it.each(RECORDED)("$class: $text", ({ text, class: expected, retry_after_s }) => {
    const retryAfterS = retry_after_s ?? untilReset.find(({ time }) => text.includes(time))?.delayS ?? null;
    expect(classify({ text }, NOW)).toEqual({ class: expected, retryAfterS });
  });
});

describe("structured fields", () => {
  it.each<[FailureReport, FailureClass]>([
    [{ text: "Request timed out", status: 429 }, "rate_limit"],
    [{ text: "Rate limit reached", status: 401 }, "auth"],
    [{ text: "HTTP 429", status: 529 }, "overloaded"],
    [{ text: "Rate limit reached per min", status: 429, code: "insufficient_quota" }, "quota_exhausted"],
    [{ text: "", status: 429, code: "MODEL_CAPACITY_EXHAUSTED" }, "overloaded"],
    [{ text: "You've hit your weekly limit", status: 429, code: "rate_limit" }, "quota_exhausted"],
    [{ text: "prompt is too long", status: 400, code: "invalid_request_error" }, "context_overflow"],
    [{ text: "OAuth token revoked", status: 403 }, "auth"],
    [{ text: "", code: "ContextWindowExceeded" }, "context_overflow"],
    [{ text: "", code: "40P01" }, "db_error"],
    [{ text: "", code: "EACCES", source: "tool" }, "permission"],
    [{ text: "Too Many Requests", status: 429, source: "tool" }, "tool_error"],
    [{ text: "read ECONNRESET", source: "provider" }, "overloaded"],
    [{ text: "read ECONNRESET" }, "unknown"],
    [{ text: "Exit code 1\nAPI Error: 529", source: "provider" }, "overloaded"],
    [{ text: "", source: "tool" }, "tool_error"],
    [{ text: "" }, "unknown"],
  ])("%j is %s", (report, expected) => {
    expect(classify(report, NOW).class).toBe(expected);
  });

  it("prefers a passed delay, unless it is not a number", () => {
    const text = "Try again in 9s";
    expect(classify({ text, retryAfterS: 0 }, NOW).retryAfterS).toBe(0);
    expect(classify({ text, retryAfterS: Number.NaN }, NOW).retryAfterS).toBe(9);
  });

  it("takes no delay from a tool's output", () => {
    expect(classify({ text: "Retry-After: 45", source: "tool" }, NOW).retryAfterS).toBeNull();
  });
});

describe("delays", () => {
  it.each<[string, number | null]>([
    ["Retry-After: Fri, 25 Dec 2026 12:02:00 GMT", 120],
    ["retry-after: 2\nretry-after-ms: 1500", 1.5],
    ["Retry-After: 45\nDate: Fri, 25 Dec 2026 12:00:00 GMT", 45],
    ["try again in 1m30s", 90],
    ["try again in 250ms", 0.25],
    ["try again\n  in 1 hour, 2 minutes and 3 seconds", 3723],
    ["try again in less than a minute", 60],
    ["try again in \u001b[1m20s\u001b[0m", 20],
    ['retryDelay: "34s"', 34],
    ["retry_delay {\n  seconds: 17\n}", 17],
    ['{"resets_at":1798203600}', HOUR_S],
    ['{"resets_in_seconds":600}', 600],
    ["x-ratelimit-reset-tokens: 6m0s", 360],
    ['"X-RateLimit-Reset":"1798203600000"', HOUR_S],
    ["resets at 2026-12-25T22:00:00.500+09:00", HOUR_S + 0.5],
    ["resets 12am", 12 * HOUR_S],
    ["resets at 14:30", 2.5 * HOUR_S],
    ["resets 6pm (Asia/Kolkata)", 0.5 * HOUR_S],
    ["resets 5am PST", HOUR_S],
    ["resets tomorrow at 9am", 21 * HOUR_S],
    ["resets Dec 28, 3pm", 3 * DAY_S + 3 * HOUR_S],
    ["resets Jan 2 at 12pm", 8 * DAY_S],
    ["resets Mon 12:00am", 2.5 * DAY_S],
    ["resets Friday at 11am", 7 * DAY_S - HOUR_S],
    ["resets Dec 24, 3pm", 0],
    ["resets at 2020-01-01T00:00:00Z", 0],
    ["resets 3pm (Mars/Olympus)", null],
    ["resets monthly", null],
    ["timed out after 2m", null],
    ["connection reset after 30s", null],
    ["giving up on retry after 3 attempts", null],
    ["try again in a few moments", null],
  ])("%j gives %s", (text, expected) => {
    expect(classify({ text }, NOW).retryAfterS).toBe(expected);
  });

  it.each([
    ["across a short night", "2026-03-08T05:00:00Z", "9am", 8 * HOUR_S],
    ["across a long night", "2026-11-01T04:00:00Z", "9am", 10 * HOUR_S],
    ["in the skipped hour", "2026-03-08T05:00:00Z", "2:30am", 2.5 * HOUR_S],
    ["before the repeated hour", "2026-11-01T04:00:00Z", "1:30am", 1.5 * HOUR_S],
    ["within the repeated hour", "2026-11-01T06:00:00Z", "1:30am", 0.5 * HOUR_S],
    ["in its own minute", "2026-12-25T21:30:20Z", "4:30pm", 0],
    ["just before the new year", "2027-01-01T17:00:00Z", "Dec 31, 3pm", 0],
  ])("reads a local time %s", (_when, at, time, expected) => {
    const now = { ms: Date.parse(at), timeZone: "America/New_York" };
    expect(classify({ text: `resets ${time}` }, now).retryAfterS).toBe(expected);
  });
});

describe("any input", () => {
  it("reads the head and the tail of a long text, and not its middle", () => {
    const noise = "compiling\n".repeat(500_000);
    const texts = [
      `Prompt is too long\n${noise}`,
      `${noise}Prompt is too long`,
      `${noise}Prompt is too long\n${noise}`,
    ];
    expect(texts.map((text) => classify({ text }, NOW).class)).toEqual([
      "context_overflow",
      "context_overflow",
      "unknown",
    ]);
  });

  it("gives a class and a usable delay, and no provider's state from a tool", () => {
    const cue = fc.constantFrom("resets ", "Retry-After: ", "try again in ", "limit reached|");
    const value = fc.oneof(
      fc.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d( \(Asia\/Seoul\)|[+-]\d{4})?$/),
      fc.stringMatching(/^(Feb \d\d, )?-?\d{1,14}(pm|ms| days)?$/),
    );
    const piece = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom(...RECORDED.map(({ text }) => text)),
      fc.tuple(cue, value).map((parts) => parts.join("")),
    );
    const reports = fc.record(
      {
        text: fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join("\n")),
        source: fc.constantFrom("provider", "tool"),
        status: fc.oneof(fc.constantFrom(401, 402, 403, 413, 429, 529), fc.double()),
        code: fc.oneof(fc.constantFrom("insufficient_quota", "overloaded_error", "EACCES"), fc.string()),
        retryAfterS: fc.double(),
      },
      { requiredKeys: ["text"] },
    );
    const zones = fc.constantFrom("UTC", "Australia/Lord_Howe", "Africa/Monrovia", "nowhere");
    const providerStates = ["rate_limit", "overloaded", "quota_exhausted", "context_overflow", "auth"];

    fc.assert(
      fc.property(reports, zones, (report, timeZone) => {
        const { class: found, retryAfterS } = classify(report, { ...NOW, timeZone });
        expect(FAILURE_CLASSES).toContain(found);
        expect(retryAfterS === null || (Number.isFinite(retryAfterS) && retryAfterS >= 0)).toBe(true);
        if (report.source === "tool") expect(providerStates).not.toContain(found);
      }),
      { seed: 429, numRuns: 3000 },
    );
  });
});
