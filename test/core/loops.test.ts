import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { activityOf } from "../../src/core/loops/activity.ts";
import { countReads } from "../../src/core/loops/exploration.ts";
import { edit, makeGuard, read, repeat, shell } from "../kit/guard.ts";

describe("editing and testing", () => {
  it("is no loop, even with one failure throughout and a clean tree after each round", () => {
    const job = makeGuard();
    repeat(8, (round) => {
      job.step(edit("a.py", { to: round }), "edited");
      job.step(shell("pytest"), "1 failed in 0.31s", false);
      job.step(shell("git commit -am wip"), "1 file changed");
      job.step(shell("git status"), "nothing to commit, working tree clean");
    });
    expect([job.signal, job.warnings]).toEqual([null, []]);
  });

  it("is no loop when the edits are made in the same shell line as the test", () => {
    const job = makeGuard();
    repeat(30, (round) => job.step(shell(`sed -i s/${round}/x/ a.py && pytest`), "1 failed", false));
    expect(job.signal).toBe(null);
  });

  it.each([
    ["an edit tool", (version) => edit("a.py", { to: version })],
    ["the shell", (version) => shell(`echo ${version} > a.py`)],
  ])("is one when %s flips a file back and forth, and is stopped by the third cycle", (_, write) => {
    const job = makeGuard();
    repeat(20, (turn) => {
      job.step(write(turn % 2), turn === 0 && write(0).kind === "edit" ? "created" : "");
      job.step(shell("pytest"), `FAILED case ${turn % 2} in 0.${turn + 10}s`, false);
    });
    expect(job.signal).toBe("loop");
    expect(job.steps).toBeLessThanOrEqual(12);
    expect(job.job.attempt.stop.reason).toMatch(/a\.py.*pytest/);
  });
});

describe("repeats", () => {
  it.each([
    [1, 6],
    [2, 9],
    [3, 10],
    [4, 11],
    [7, 17],
  ])("a cycle of %i steps is stopped at step %i, two steps after its one warning", (period, stop) => {
    const job = makeGuard();
    repeat(60, (index) => job.step(shell(`probe ${index % period}`), `answer ${index % period}`));
    expect([job.signal, job.steps, job.warnings.map(({ step }) => step)]).toEqual(["loop", stop, [stop - 2]]);
  });

  it("catches a reworded command that keeps getting the same failure", () => {
    const job = makeGuard();
    repeat(60, (n) =>
      job.step(shell(`npm test -- --note=${n}`), `Attempt ${n} at 10:00:${10 + n}: 1 failing (${n}ms)`, false),
    );
    expect([job.signal, job.steps]).toEqual(["loop", 8]);
  });

  it("lets many different questions share a short answer", () => {
    const job = makeGuard();
    repeat(15, (n) => job.step(shell(`grep -r symbol${n} src`), "No matches found"));
    expect(job.signal).toBe(null);
  });

  it("counts the calls of one reply once, since the agent chose them before seeing any result", () => {
    const job = makeGuard();
    repeat(30, (n) => job.step(read(`missing-${n}`), "File does not exist", false, "one reply"));
    expect(job.signal).toBe(null);
  });

  it("allows a second pass over a list of checks", () => {
    const job = makeGuard();
    repeat(24, (index) => job.step(shell(`check ${index % 12}`), `result ${index % 12}`));
    expect([job.signal, job.warnings]).toEqual([null, []]);
  });

  it.each([
    ["a UUID", (n) => `request 3f2b8c1e-9a7d-4e6f-8b5a-0000000000${10 + n} failed`, 6],
    ["a temporary folder", (n) => `cannot open /tmp/build-aB3x${10 + n}/out`, 6],
    ["a token that no mask knows", (n) => `nonce ${n} was refused`, 12],
  ])("catches a failing command whose output holds %s", (_, output, steps) => {
    const job = makeGuard();
    repeat(60, (n) => job.step(shell("deploy"), output(n), false));
    expect([job.signal, job.steps, job.warnings.map(({ step }) => step)]).toEqual(["loop", steps, [steps - 2]]);
  });

  it("lets a tool make the edits, with the same passing test after each", () => {
    const job = makeGuard();
    repeat(40, (n) => [
      job.step(shell(`ruff format f${n}.py`), "1 file reformatted"),
      job.step(shell("pytest"), "3 passed"),
    ]);
    expect(job.signal).toBe(null);
  });

  it("lets an agent tune for speed, where only the timings differ", () => {
    const job = makeGuard();
    repeat(15, (n) =>
      job.step(shell(`bench --workers ${n}`), `${"Processed every record of the sample set. ".repeat(2)}${900 - n}ms`),
    );
    expect(job.signal).toBe(null);
  });

  it("is not put off by sleeps between flip-flopping edits, nor by sleeps too short to be a pause", () => {
    const [flipping, napping] = [makeGuard(), makeGuard()];
    repeat(20, (n) => [
      flipping.step(edit("a", n % 2), "edited"),
      flipping.step(shell("sleep 2; pytest"), "failed", false),
    ]);
    repeat(60, () => napping.step(shell("sleep 0.1; pytest"), "failed", false));
    expect([flipping.signal, napping.signal]).toEqual(["loop", "loop"]);
  });

  it("keeps counters for each subagent", () => {
    const job = makeGuard();
    repeat(20, (n) => job.step({ ...read("README.md"), subagent: { id: `s${n}`, depth: 1 } }, "text"));
    expect(job.signal).toBe(null);
    repeat(10, (n) => {
      job.step({ ...shell("false"), subagent: { id: "stuck", depth: 1 } }, "", false);
      job.step(shell(`echo ${n}`), String(n));
    });
    expect(job.job.attempt.stop.reason).toMatch(/^A subagent .*`false`/);
  });
});

describe("exploration", () => {
  it.each([
    ["a read tool", (first, last) => read("big.py", [first, last])],
    ["the shell", (first, last) => shell(`nl -ba big.py | sed -n '${first},${last}p'`)],
  ])("lets %s page through a file, and trips on the fourth sweep at shifted offsets", (_, view) => {
    const job = makeGuard({ repeated_exploration_limit: 3 });
    const sweep = (shift) =>
      repeat(20, (page) => job.step(view(page * 200 + 1 + shift, page * 200 + 200 + shift), `${page} ${shift}`));
    for (const shift of [0, 7, 19]) sweep(shift);
    expect(job.signal).toBe(null);
    sweep(31);
    expect([job.signal, job.steps]).toEqual(["exploration", 61]);
  });

  it.each([
    [["ls -la src", "ls -al src/", "cd src && ls -l -a", "ls -la ./src"], "exploration"],
    [["ls", "ls -la", "ls -R", "ls -lt"], null],
  ])("counts the listings %j by what they show", (commands, signal) => {
    const job = makeGuard();
    for (const command of commands) job.step(shell(command), command);
    expect(job.signal).toBe(signal);
  });

  it.each([
    ["a write", (n) => [edit("other.py", { n }), "edited"]],
    ["another kind of call with new output", (n) => [shell("pytest"), `${n} passed`]],
  ])("starts again after %s", (_, between) => {
    const job = makeGuard();
    repeat(10, (n) => {
      repeat(3, () => job.step(read("a.py"), "text"));
      job.step(...between(n));
    });
    expect(job.signal).toBe(null);
  });

  it("does not count a file that changes between reads", () => {
    const job = makeGuard();
    repeat(10, (n) => job.step(shell("cat progress.log"), `${n} of 10`));
    expect(job.signal).toBe(null);
  });

  it.each([
    ["head -n 120 a | tail -n 20", [101, 120]],
    ["head -30 a", [1, 30]],
    ["sed -n 5p a", [5, 5]],
    ["sed -n '10,90p' a | head -5", [10, 14]],
    ["cat a | grep x", null],
    ["tail -5 a", null],
    ["cat $FILE", null],
    ["cat a && make", null],
  ])("knows which lines `%s` shows", (command, range) => {
    expect(activityOf(shell(command))).toEqual(
      range ? { type: "look", views: [{ path: "a", range }] } : { type: "other" },
    );
  });

  it("agrees with a count kept for every line", () => {
    const range = fc
      .tuple(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 0, max: 20 }))
      .map(([first, more]) => [first, first + more]);
    const property = fc.property(fc.array(range, { maxLength: 25 }), (ranges) => {
      const lines = Array(61).fill(0);
      let counts = [];
      for (const [first, last] of ranges) {
        for (let line = first; line <= last; line++) lines[line]++;
        const counted = countReads(counts, [{ path: "a", range: [first, last] }]);
        counts = counted.counts;
        expect(counted.reads).toBe(Math.min(...lines.slice(first, last + 1)));
      }
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("waiting for a build", () => {
  function pollUntil(endMs, poll) {
    const job = makeGuard({ time_budget_seconds: 600_000 });
    job.send({ type: "tasks", live: ["task42"] });
    while (!job.signal && job.nowMs < endMs) poll(job);
    return job;
  }
  const ways = [
    ["sleeping in the same call", (job) => [job.pass(20_000), job.step(shell("sleep 20; cat status"), "running")]],
    [
      "sleeping in a call of its own",
      (job) => [job.step(shell("sleep 20"), ""), job.pass(20_000), job.step(read("status"), "running")],
    ],
    [
      "pausing between reads of the live task",
      (job) => [job.pass(20_000), job.step(read("/tasks/task42.output"), "running")],
    ],
  ];

  it.each(ways)("by %s completes, or ends only at the time budget", (_, poll) => {
    expect(pollUntil(240_000, poll).signal).toBe(null);
    const endless = pollUntil(Infinity, poll);
    expect([endless.signal, endless.nowMs]).toEqual(["time", 620_000]);
  });

  it.each([["/tasks/task42.output"], ["status"]])("is a loop when %s is polled fifty times with no pause", (path) => {
    const job = makeGuard();
    job.send({ type: "tasks", live: ["task42"] });
    repeat(50, () => job.step({ ...shell(`tail -1 ${path}`) }, "running"));
    expect(job.signal).toBe("loop");
  });

  it("ends with the task", () => {
    const job = makeGuard();
    job.send({ type: "tasks", live: [] });
    repeat(8, () => [job.pass(20_000), job.step(shell("tail -1 /tasks/task42.output"), "done")]);
    expect(job.signal).toBe("loop");
  });
});

describe("for any run", () => {
  it("steps that each bring news are never stopped, and the state stays small", () => {
    const kinds = [
      (n) => read(`file-${n}`),
      (n) => read("one", [n * 10 + 1, n * 10 + 5]),
      (n) => shell(`make ${n % 3}`),
      (n) => edit("a", { n }),
    ];
    const property = fc.property(
      fc.array(fc.tuple(fc.constantFrom(...kinds), fc.boolean()), { minLength: 150, maxLength: 300 }),
      (steps) => {
        const job = makeGuard();
        for (const [n, [kind, ok]] of steps.entries()) job.step(kind(n), `news ${n}`, ok);
        expect(job.signal).toBe(null);
        expect(JSON.stringify(job.threads.get(undefined)).length).toBeLessThan(8000);
      },
    );
    fc.assert(property, { seed: 2, numRuns: 15 });
  });

  it("a cycle of up to four steps is stopped within six rounds, whatever came before", () => {
    const step = fc.tuple(
      fc.constantFrom(shell("a"), shell("b > c"), read("f"), edit("f", 1), shell("ls")),
      fc.constantFrom("", "x", "y"),
      fc.boolean(),
    );
    const property = fc.property(
      fc.array(step, { maxLength: 8 }),
      fc.array(step, { minLength: 1, maxLength: 4 }),
      (before, cycle) => {
        const job = makeGuard();
        for (const each of [...before, ...Array(6).fill(cycle).flat()]) job.step(...each);
        expect(job.signal).not.toBe(null);
      },
    );
    fc.assert(property, { seed: 3, numRuns: 300 });
  });
});
