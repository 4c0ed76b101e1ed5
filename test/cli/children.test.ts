import { describe, expect, it } from "vitest";
import { initRepository } from "../kit/git.ts";
import { agentLog, makeProject, scriptedLane, usage } from "../kit/project.ts";
import { sh, withQueue } from "../kit/queue.ts";
import { hasSandbox } from "../kit/terminal.ts";

const teamOf = (lanes, more = {}, budget = undefined) => withQueue(makeProject({ config: { lanes, ...more }, budget }));
const lead = (project, ...flags) => project.belay(["run", "--agent", "lead", "--json", ...flags, "Lead."]);
const outputs = (project) => agentLog(project).flatMap(({ event }) => (event?.type === "result" ? [event.output] : []));

describe("a job that delegates", () => {
  it.each(hasSandbox ? ["require", "off"] : ["off"])(
    "gets a writing child's branch, on a full lane and with no worker (sandbox: %s)",
    async (sandbox) => {
      const script = `case $1 in child) echo child > b.txt; echo built;; *) echo lead > a.txt
      id=$(belay submit --agent one child) && belay wait $id && belay diff $id && belay logs $id && git merge -q belay/$id;; esac`;
      const project = teamOf(
        { one: { agent: "command", concurrency: 1, command: ["sh", "-c", script, "sh", "{prompt}"] } },
        { sandbox },
      );
      initRepository(project);
      const { json } = await project.belay(["run", "--agent", "one", "--json", "lead"]);
      expect(json).toMatchObject({ state: "done", answer: expect.stringMatching(/^built\n.*\+child.*committed/s) });
      expect([project.read("a.txt"), project.read("b.txt")]).toEqual(["lead\n", "child\n"]);
      expect((await project.jobs())[1]).toMatchObject({ parent: json.id, sandboxed: sandbox === "require" });
    },
  );

  it("shares its folder with a writing child where there is no repository", async () => {
    const project = teamOf({});
    const { json } = await project.belay(["run", "--json", ...sh("belay run -- sh -c 'belay run -- touch deep'")]);
    expect([json.state, project.exists("deep"), (await project.jobs()).length]).toEqual(["done", true, 3]);
  });

  it("is no loop for looking at its child again and again, and stays the person's `last`", async () => {
    const project = teamOf({
      lead: scriptedLane([{ sh: "belay submit -- true" }, { sh: "belay wait last", repeat: 8 }, { end: "led" }]),
    });
    await lead(project);
    expect((await project.belay(["wait", "last"])).stdout).toBe("led\n");
  });

  it("gives a child its own role by default, and never a wider one", async () => {
    const tries = ["--role worker", "--check true", "--sandbox off"].map((flags) => ({
      sh: `belay run --agent helper ${flags} Help.`,
    }));
    const project = teamOf({ lead: scriptedLane(tries), helper: scriptedLane([{ sh: "touch x" }]) });
    await lead(project, "--role", "planner");
    expect(outputs(project).slice(0, 2)).toEqual([
      expect.stringContaining("cannot delegate to the worker role"),
      expect.stringContaining("cannot add one"),
    ]);
    expect((await project.jobs()).slice(1)).toMatchObject([{ role: "planner", sandboxed: hasSandbox }]);
    expect(project.exists("x")).toBe(false);
  });

  it("sees and steers only its own children", async () => {
    const project = teamOf({});
    const other = await project.submit("--key", "k", ...sh("true"));
    const script = `for c in "status ${other}" "cancel ${other}" "submit --after ${other} x" "wait last" worker; do belay $c >&2; echo $?; done
      id=$(belay submit --key k -- sleep 600); belay cancel $id >&2; belay status --json`;
    const { answer } = (await project.belay(["run", "--json", ...sh(script)])).json;
    expect(answer.split("\n").slice(0, 5)).toEqual(["5", "5", "5", "5", "5"]);
    expect(JSON.parse(answer.split("\n")[5]).jobs.map(({ state }) => state)).toEqual(["cancelled", "running"]);
  });

  it("shares one budget with its children, and starts none when nothing is left", async () => {
    const child = { sh: "belay run --agent helper --role reviewer Help." };
    const project = teamOf({
      lead: scriptedLane([usage("m", 40_000), child, child, child]),
      helper: scriptedLane([usage("m", 30_000)]),
    });
    const { json } = await lead(project, "--tokens", "100k");
    expect(outputs(project).at(-1)).toContain("100,000 of 100,000 tokens");
    expect([json.usage.tokens, (await project.jobs()).slice(1).map(({ usage }) => usage.tokens)]).toEqual([
      100_000,
      [30_000, 30_000],
    ]);
  });

  it("has a child stopped when the tree's budget is spent, which a person can add to", async () => {
    const helper = scriptedLane(
      [usage("m", 900), { sh: "ls" }, { end: "too late" }],
      [usage("m", 400), { sh: "ls" }, { end: "finished" }],
    );
    const project = teamOf({
      lead: scriptedLane([usage("m", 200), { run: "belay submit --agent helper --tokens 1m Help." }]),
      helper,
    });
    await lead(project, "--tokens", "1000", "--time", "1h");
    const [, child] = await project.jobs();
    expect(child).toMatchObject({ state: "blocked", signal: "tokens", reason: expect.stringContaining("900 of 800") });
    expect(child.limits.time_s).toBeLessThan(3600);
    expect((await project.belay(["resume", child.id, "--message", "Go on."])).code).toBe(5);
    expect((await project.belay(["resume", child.id, "--tokens", "500", "--json"])).json.answer).toBe("finished");
  });

  it("admits no more descendants than its caps allow, and is cancelled with all of them", async () => {
    const fan = (lane, count) =>
      `for n in $(seq ${count}); do belay submit --agent ${lane} x || echo >> "$HOME/refused" & done; wait; sleep 600`;
    const lane = (script) => ({ agent: "command", command: ["sh", "-c", script] });
    const lanes = {
      lead: lane(`belay run -- echo kept; ${fan("middle", 2)}`),
      middle: lane(fan("leaf", 3)),
      leaf: lane(fan("leaf", 1)),
    };
    const project = teamOf(lanes, { sandbox: "off" }, { max_subagents: 6, max_subagent_depth: 2 });
    project.write("../user/refused", "");
    const running = lead(project, "--role", "planner");
    await expect.poll(() => project.read("../user/refused").length).toBe(6);
    await project.belay(["cancel", (await project.jobs())[0].id]);
    await running;
    const jobs = await project.jobs();
    expect(jobs.map(({ state }) => state)).toEqual(["cancelled", "done", ...Array(5).fill("cancelled")]);
    expect([jobs[1].answer, project.processes()]).toEqual(["kept", 0]);
  });
});
