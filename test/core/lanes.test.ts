import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { laneOf } from "../../src/config/lanes.ts";
import { readClaim } from "../../src/core/evidence.ts";
import { applyOutcome } from "../../src/core/lanes/apply-outcome.ts";
import { route } from "../../src/core/lanes/route.ts";
import { NO_ROUTING } from "../../src/core/lanes/routing.ts";
import { failureSignature, titleFamily } from "../../src/core/lanes/titles.ts";

describe("a title's family", () => {
  it.each([
    [
      "Daily report 2026-12-25",
      "[Retry 2/3] daily report 2027-01-02T09:30:00Z",
      "RETRY: Retry: Daily report, Dec 3rd 9:30 pm",
      "Daily report #41 (retry)",
      "daily-report-20261225-a1b2c3d4",
      "Daily report 550e8400-e29b-41d4-a716-446655440000",
    ],
    [
      "매크로 브리핑 2026년 12월 25일 (금)",
      "[재시도] 매크로 브리핑 2027년 1월 4일 월요일 오전",
      "매크로 브리핑 ２０２６년 ３월 ２일".normalize("NFD"),
    ],
    ["日次レポート 2026年12月25日(金)", "【再試行】日次レポート 2027年1月4日 月曜日"],
    ["Отчёт за 25 декабря 2026", "Повтор 2: отчёт за 3 января 2027"],
    ["Bericht vom 25. Dezember 2026", "Bericht vom 3. März", "Bericht vom Montag 05.01."],
    ["日报 二〇二六年一月五日 上午", "日报 二〇二六年十二月二十六日 下午"],
    ["Sync req_a8Kx2LmQpz", "Sync req_bT7yWnRs4c - retry 2", "Sync req_1 (2nd attempt)"],
    ["تقرير ٢٥ ديسمبر", "تقرير ٣ يناير"],
  ])("is one for %s and its kin", (...titles) => {
    expect(new Set(titles.map(titleFamily)).size).toBe(1);
  });

  it("tells tasks apart, in any script and however late they differ", () => {
    const long = "Follow the house rules closely. ".repeat(9);
    const titles = [
      "매크로 브리핑",
      "기술적 분석",
      "日次レポート",
      "週次レポート",
      "Retry logic",
      "logic",
      `${long}Fix login`,
      `${long}Fix search`,
    ];
    expect(new Set(titles.map(titleFamily)).size).toBe(titles.length);
  });

  it("is short and printable for any text", () => {
    const property = fc.property(fc.string({ unit: "binary", maxLength: 300 }), (text) =>
      /^[^\p{Cc}]{1,60}$/u.test(titleFamily(text)),
    );
    fc.assert(property, { seed: 7 });
  });
});

it("a failure's signature leaves out counts, timings, ids and temporary paths", () => {
  const [a, b] = [
    "3 rows failed in 12ms, id 9f8e7d6c, /tmp/a-x1/log",
    "41 rows failed in 2s, id 01ab23cd, /tmp/b-y2/log",
  ].map(failureSignature);
  expect([a === b, a === failureSignature("disk full")]).toEqual([true, false]);
});

describe("an agent's report", () => {
  it.each([
    "artifact: a b.md\nartifact: c\nverification_command: grep 'x: y' c\nverification_value: x: y\nNext:\n- Verify: the numbers",
    "```yaml\r\nevidence:\r\n  artifacts:\r\n    - a b.md\r\n    - \"c\"\r\n  verification_command: \"grep 'x: y' c\"\r\n  verification_value: 'x: y'\r\n```",
    "* **Artifacts**: [a b.md, `c`]\n* **Verification Command:** `grep 'x: y' c`\n* verification value: `x: y`  ",
  ])("is read from %j", (answer) => {
    expect(readClaim(answer)).toEqual({ artifacts: ["a b.md", "c"], command: "grep 'x: y' c", value: "x: y" });
  });

  it("is read whole after any prose", () => {
    const property = fc.property(
      fc.string(),
      (prose) => readClaim(`${prose}\nverification_command: "$a" = "$b"`).command === '"$a" = "$b"',
    );
    fc.assert(property, { seed: 7 });
  });
});

it("lanes keep no probe for a job that has ended, start nothing past an open breaker, and recover", () => {
  const lane = laneOf("a", {}, "/", {});
  const laneOutcome = fc.constantFrom(
    ...["success", "void", "infra", "gap", "other", "login", "quota"].map((type) => ({
      type,
      text: "x",
      resetMs: null,
      backoffMs: 1000,
    })),
  );
  const step = fc.record({
    laneOutcome,
    family: fc.constantFrom("f", "g"),
    gapMs: fc.nat(40 * 60_000),
    ends: fc.boolean(),
  });
  const property = fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
    const stored = new Map();
    const running = [];
    let nowMs = 0;
    const save = (changed) => changed.map((each) => stored.set(each.context, each));
    function start(id, family) {
      const breakers = [...stored.values()].filter(({ breaker }) => breaker.state !== "closed");
      const job = { id, family, ancestors: [], routing: NO_ROUTING, policy: { lane, route: [lane], daily: {} } };
      const admission = route(job, { cause: "start" }, { nowMs, running, breakers, today: { spent: [] } });
      if (admission.type !== "start") return false;
      const infra = stored.get("infra:a")?.breaker;
      expect(infra?.state === "open" ? infra.untilMs : 0).toBeLessThanOrEqual(nowMs);
      expect(running.some((each) => each.id === infra?.probe?.holder)).toBe(false);
      save(admission.probes);
      return running.push({ id, family, lane, counted: [], succeededAtMs: null }) > 0;
    }
    function end(outcome) {
      const witness = running.shift();
      save(applyOutcome([...stored.values()], witness, outcome, nowMs).changed);
      expect([...stored.values()].filter(({ breaker }) => breaker.probe?.holder === witness.id)).toEqual([]);
    }
    for (const [index, each] of steps.entries()) {
      nowMs += each.gapMs;
      start(String(index), each.family);
      while (each.ends && running.length > 0) end(each.laneOutcome);
    }
    while (running.length > 0) end({ type: "void" });
    nowMs += lane.breakers.infra.maxCooldownMs;
    expect(start("probe", "f")).toBe(true);
    end({ type: "success" });
    expect([start("a", "f"), start("b", "f")]).toEqual([true, true]);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});
