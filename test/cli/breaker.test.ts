import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { BELAY, COMMAND_POLL, makeProject } from "../kit/project.ts";

function breakers(options = {}) {
  const project = makeProject(options);
  const breaker = (verb, context, ...flags) =>
    project.belay(["breaker", verb, "--json", `--context=${context}`, ...flags]);
  return { ...project, breaker };
}

it("retries below the threshold and escalates at it, into a file and the status, until reset", async () => {
  const { breaker, belay, path, read } = breakers();
  const context = `../타입 check/${"x".repeat(5000)}`;
  const answers = [];
  for (const message of ["one", "two", "PASSWORD=hunter22 three"])
    answers.push((await breaker("record-error", context, "--message", message, "--source", "mypy")).json);
  expect(answers.map(({ action, state, error_count }) => [action, state, error_count])).toEqual([
    ["retry", "closed", 1],
    ["retry", "closed", 2],
    ["escalate", "open", 3],
  ]);
  const files = readdirSync(path(".belay/escalations"));
  expect(files).toEqual([expect.stringMatching(/^_\._타입_check_x+_\d{8}T\d{9}Z_escalation\.json$/)]);
  expect(JSON.parse(read(`.belay/escalations/${files[0]}`))).toMatchObject({
    context,
    source: "mypy",
    message: "PASSWORD=[redacted] three",
  });
  expect([(await breaker("check", context)).code, (await breaker("check", "another")).code]).toEqual([5, 0]);
  expect((await belay(["status"])).stdout).toContain("타입 check");

  expect((await breaker("reset", context)).json).toMatchObject({ state: "closed", error_count: 0 });
  expect([(await belay(["status", "--json"])).json.escalations, (await belay(["audit", "verify"])).code]).toEqual([
    [],
    0,
  ]);
});

it.each([
  [["--strategy", "escalation"], { action: "escalate", state: "closed", escalated: true }],
  [["--message", "HTTP 429 Too Many Requests", "--source", "tool"], { failure_class: "tool_error" }],
  [
    ["--message", "oops", "--details", '{"status":529,"retry_after_s":7}'],
    { failure_class: "overloaded", retry_after_s: 7 },
  ],
])("answers record-error %j", async (flags, answer) => {
  expect((await breakers().breaker("record-error", "c", ...flags)).json).toMatchObject(answer);
});

it("loses no count when 20 processes record at once, and escalates once", async () => {
  const { breaker, path } = breakers();
  const answers = await Promise.all(Array.from({ length: 20 }, () => breaker("record-error", "busy")));
  expect(answers.map(({ json }) => json.error_count).sort((a, b) => a - b)).toEqual(
    Array.from({ length: 20 }, (_, n) => n + 1),
  );
  expect(readdirSync(path(".belay/escalations")).length).toBe(1);
});

it("gives the probe to one of ten processes, and never to `list`", async () => {
  const { breaker } = breakers();
  await breaker("record-error", "c", "--threshold", "1", "--window", "1h", "--cooldown", "0.2s");
  await expect.poll(async () => (await breaker("list", "c")).json.breakers[0].state, COMMAND_POLL).toBe("half_open");
  const checks = await Promise.all(Array.from({ length: 10 }, () => breaker("check", "c")));
  expect(checks.map(({ code }) => code).sort()).toEqual([0, ...Array(9).fill(5)]);
  expect((await breaker("record-success", "c")).json).toMatchObject({ state: "closed", error_count: 0 });
});

it("shares its counters with a script inside a job, which cannot reset, and whose escalation hands the job off", async () => {
  const { breaker, belay, exists } = breakers();
  await breaker("record-error", "sync");
  const script =
    'b() { node "$0" breaker "$@" --context sync >/dev/null; echo $?; }; b record-error; b record-error --message "disk on fire"; b check; b reset';
  const { json } = await belay(["run", "--json", "--", "sh", "-c", script, BELAY]);
  expect(json).toMatchObject({
    answer: "0\n0\n5\n5",
    state: "blocked",
    reason: expect.stringContaining("disk on fire"),
  });
  expect([(await breaker("list", "sync")).json.breakers[0].error_count, exists(".belay/escalations")]).toEqual([
    3,
    false,
  ]);
});
