import { describe, expect, it } from "vitest";
import { fallText } from "../../src/analysis/report/compare.ts";
import { outcomesOf } from "../../src/analysis/report/outcomes.ts";
import { reportText } from "../../src/cli/view/report/text.ts";
import { reportPage } from "../../src/cli/view/report-page/page.ts";
import { out } from "../../src/cli/view/terminal.ts";
import { policyFor } from "../../src/config/policy.ts";
import { requeue } from "../../src/core/handoff/requeue.ts";
import { NO_SPEND } from "../../src/core/spend.ts";
import { configOf } from "../../src/supervisor/config.ts";
import { BUSY, DAY, NEVER_OPENS, reporting, shell, times } from "./kit.ts";

const PREVIOUS = { against: "previous" };

describe("a comparison with the period before", () => {
  it("names a policy change, and warns once enough jobs show that completion fell", async () => {
    const { runAll, advance, configure, report } = await reporting({ a: shell() });
    await runAll("a", [BUSY, ...times(9, "true")]);
    advance(DAY);
    configure({ a: shell({ when_open: "drop", breakers: { threshold: 1 } }) });
    await runAll("a", [BUSY, ...times(8, "true")]);
    const early = await report(PREVIOUS);
    expect(early.warnings).toEqual([]);
    expect(early.comparison.lanes).toMatchObject([{ lane: "a", jobs: 10, completion: 0.9, trips: 0 }]);
    expect(early.comparison.policy_changes).toEqual([
      {
        lane: "a",
        at: "2026-01-06T08:10:00.000Z",
        settings: [
          { name: "breakers.threshold", from: "3", to: "1" },
          { name: "when_open", from: "default", to: "drop" },
        ],
      },
    ]);

    await runAll("a", ["true"]);
    expect((await report(PREVIOUS)).warnings).toEqual([
      {
        kind: "completion_fell",
        lane: "a",
        text: expect.stringMatching(
          /from 90% of 10 jobs to 0% of 10 .* 2026-01-06 08:10 UTC: breakers.threshold .* 9 were dropped/,
        ),
      },
    ]);
  });

  it("takes no job's own flags for a change, and does not warn of a fall without one", async () => {
    const lanes = (a) => ({ a: shell({ ...NEVER_OPENS, ...a }), b: shell() });
    const { runAll, advance, configure, report } = await reporting(lanes({ fallback: "b" }));
    await runAll("a", times(10, "true"));
    advance(DAY);
    await runAll("a", times(7, "false"), { limits: { tokens: 5 }, checks: ["true"], onAsk: "deny", idleMs: 9000 });
    await runAll("a", times(3, "false"), { noFallback: true, model: "own" });
    await runAll("a", ["false"]);
    expect(await report(PREVIOUS)).toMatchObject({ warnings: [], comparison: { policy_changes: [] } });

    configure(lanes({}));
    await runAll("a", ["true"]);
    expect((await report(PREVIOUS)).comparison.policy_changes).toMatchObject([
      { at: "2026-01-06T08:21:00.000Z", settings: [{ name: "fallback", from: "b", to: "none" }] },
    ]);
  });

  it("sees a change of budget, model or checks once, in the first job that did not override it", async () => {
    const lanes = (model, tokens, checks) => ({
      a: shell({ model, checks, budget: { token_budget_per_task: tokens } }),
    });
    const { runAll, configure, project, report } = await reporting(lanes("old", 1000, []));
    await runAll("a", ["true"]);
    await runAll("a", ["true"], { role: "reviewer" });
    configure(lanes("new", 2000, [{ run: "true" }]));
    await runAll("a", ["true"], { limits: { tokens: 5 } });
    await runAll("a", ["true"]);
    await runAll("a", ["true"], { role: "reviewer" });
    const value = await report(PREVIOUS);
    expect(value.comparison.policy_changes.map(({ settings }) => settings)).toEqual([
      [
        { name: "model", from: "old", to: "new" },
        { name: "checks", from: "none", to: expect.stringMatching(/^1 /) },
      ],
      [{ name: "token_budget_per_task", from: "1,000", to: "2,000" }],
    ]);
    for (const shown of [reportText(value, out), reportPage(value)]) {
      expect(shown).toMatch(/nothing to compare with.*Policy changes/s);
      expect(shown).not.toContain("now only");
    }

    const policy = policyFor(configOf(project.dir, process.env), {
      target: { lane: "a" },
      limits: {},
      noFallback: true,
    });
    const action = { type: "continue", model: "own", extra: { time: 1000 } };
    const resumed = requeue({ policy, status: { state: "failed" } }, action, NO_SPEND);
    expect(resumed.policy.overridden).toEqual(["fallback", "model", "time"]);
  });

  it.each([
    ["a large fall", [10, 10], [6, 10], true],
    ["one that chance explains", [7, 10], [4, 10], false],
    ["a sure but small one", [950, 1000], [850, 1000], false],
    ["a rise", [10, 100], [90, 100], false],
  ])("judges %s", (_, before, after, warns) => {
    const of = ([done, jobs]) =>
      outcomesOf([...times(done, { outcome: "done" }), ...times(jobs - done, { outcome: "dropped" })]);
    expect(fallText(of(before), of(after)) !== null).toBe(warns);
  });
});

it("calls a task unclear when jobs keep exhausting L1, but not when a retry helps or none is made", async () => {
  const { run, runAll, report } = await reporting({
    a: shell({ ...NEVER_OPENS, rerun: true }),
    once: shell(NEVER_OPENS),
  });
  await runAll("once", times(3, "false"));
  for (const n of [1, 2, 3]) await run("a", `test -e ${n} || { touch ${n}; false; }`);
  await runAll("a", times(2, "true"), { title: "Make it better", checks: ["false"] });
  expect((await report()).warnings).toEqual([]);
  await runAll("a", ["true"], { title: "Make it better", checks: ["false"] });
  expect((await report()).warnings).toEqual([
    {
      kind: "unclear_task",
      lane: "a",
      text: expect.stringMatching(/3 of 6 jobs .*"Make it better".* more likely unclear than the budget too small/),
    },
  ]);
});
