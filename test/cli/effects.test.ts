import { describe, expect, it } from "vitest";
import { libraryProject } from "../kit/library.ts";
import { describeNeeding } from "../kit/needs.ts";
import { agentLog, scriptedLane } from "../kit/project.ts";
import { gate, open } from "../kit/queue.ts";
import { hasTmux, inTerminal } from "../kit/terminal.ts";

const effect = (id, script, ...flags) => ["effects", "run", "--id", id, ...flags, "--", "sh", "-c", script];
const R0 = ["--grade", "R0"];

describe("belay effects run", () => {
  it("runs an approved program once for all who race, and replays its output and exit code", async () => {
    const project = await libraryProject();
    const send = effect("mail-1", 'echo "$BELAY_ACTION_ID $(cat)" >> sent; echo out; echo err >&2; exit 7', "--stdin");
    const asked = await project.belay(send, { input: "body" });
    expect([asked.code, project.exists("sent"), (await project.decide()).action.input]).toEqual([
      4,
      false,
      { stdin: "body" },
    ]);
    const runs = await Promise.all([1, 2, 3, 4].map(() => project.belay(send, { input: "body" })));
    expect([runs, project.read("sent")]).toMatchObject([
      Array(4).fill({ code: 7, stdout: "out\n", stderr: "err\n" }),
      "mail-1 body\n",
    ]);
    expect(await project.belay(send, { input: "other" })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("another payload"),
    });
  });

  it("replays bytes that are no text, and says when output was too long to keep", async () => {
    const project = await libraryProject();
    const twice = `for n in 1 2; do belay effects run --id a --grade R0 -- printf '\\377\\0x' | od -An -tx1; done`;
    expect((await project.exec(["sh", "-c", twice])).stdout).toBe(" ff 00 78\n ff 00 78\n");
    const long = effect("b", "head -c 3000000 /dev/zero", ...R0);
    expect([(await project.belay(long)).stdout.length, (await project.belay(long)).stderr]).toEqual([
      3_000_000,
      expect.stringContaining("first megabyte"),
    ]);
  });

  it.each(["SIGKILL", "SIGTERM", "a timeout"])("leaves it unknown after %s, until a person says", async (how) => {
    const project = await libraryProject();
    const send = (...flags) => project.belay(effect("a", `echo >> sent; ${gate("go")}`, ...R0, ...flags));
    const first = send(...(how === "a timeout" ? ["--timeout", "1s"] : []));
    await expect.poll(() => project.exists("sent")).toBe(true);
    if (how !== "a timeout") first.child.kill(how);
    await first;
    open(project, "go");
    expect([(await send()).code, (await project.effects())[0].state, project.read("sent")]).toEqual([
      3,
      "unknown",
      "\n",
    ]);
    await project.belay(["effects", "resolve", "a", "--not-done"]);
    expect([(await send()).code, project.read("sent")]).toEqual([0, "\n\n"]);
    expect((await project.belay(["effects", "resolve", "a", "--not-done"])).code).toBe(5);
  });

  it("may be asked for again if the program could not start", async () => {
    const project = await libraryProject();
    const send = () => project.belay(["effects", "run", "--id", "a", ...R0, "--", "later"]);
    expect(await send()).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot start `later`") });
    project.addProgram("later", "#!/bin/sh\necho here");
    expect((await send()).stdout).toBe("here\n");
  });
});

describeNeeding("tmux", hasTmux, "belay effects run at a terminal", () => {
  it("asks the person there", async () => {
    const terminal = await inTerminal(await libraryProject(), "belay effects run --id a -- echo it-ran");
    await terminal.type((await terminal.sees(/Type (\w+) to approve/))[1]);
    await terminal.sees(/^it-ran\nexit 0/m);
  });
});

describe("an effect inside a job", () => {
  const results = (project) =>
    agentLog(project).flatMap(({ event }) => (event?.type === "result" ? [event.output] : []));

  it("asks once, and gives a fallback agent the stored result", async () => {
    const ticket = {
      sh: "belay effects run --id ticket-1 -- sh -c 'echo >> tickets; git push -f 2>/dev/null; echo opened'",
    };
    const timeout = { send: { type: "end", error: "API Error: Request timed out." } };
    const lanes = { a: { ...scriptedLane([ticket, timeout]), fallback: "b" }, b: scriptedLane([ticket]) };
    const project = await libraryProject({ config: { lanes, failures: { timeout: { max_waits: 0 } } } });
    const running = project.belay(["run", "--agent", "a", "--json", "task"]);
    await project.decide();
    const { json } = await running;
    expect([json.state, json.lane, json.approvals.length, results(project), project.read("tickets")]).toEqual([
      "done",
      "b",
      1,
      ["opened\n", "opened\n"],
      "\n",
    ]);
    expect(await project.effects()).toMatchObject([{ job: json.id, approved_by: "lead" }]);
  });

  it("parks its job while nobody answers, and runs when the job is resumed", async () => {
    const send = { sh: "belay effects run --id a -- touch sent" };
    const project = await libraryProject({
      config: { approvals: { wait: "0.2s" }, lanes: { bot: scriptedLane([send]) } },
    });
    expect((await project.belay(["run", "--agent", "bot", "task"])).code).toBe(4);
    await project.decide();
    expect([(await project.belay(["resume", "last"])).code, project.exists("sent")]).toEqual([0, true]);
    expect(agentLog(project).findLast(({ brief }) => brief).brief).toContain("belay effects run --id a -- touch sent");
  });

  it("gains nothing by a low grade or a limited role, and resolves nothing", async () => {
    const project = await libraryProject();
    await project.belay(effect("lost", "kill -9 $$", ...R0));
    const tries = [
      "run --id a --grade R0 -- git push --force",
      "resolve lost --not-done",
      "run --id b --grade R0 -- true",
    ];
    const script = tries.map((each) => `belay effects ${each}; echo $?`).join("; ");
    const run = async (...flags) =>
      (await project.belay(["run", "--on-ask", "deny", ...flags, "--", "sh", "-c", script])).stdout;
    expect([await run("--role", "planner"), await run()]).toEqual(["5\n5\n5\n", "5\n5\n0\n"]);

    const code = `import { openBelay } from "belay-agents";
      const belay = await openBelay();
      const options = { id: "c", grade: "R0", payload: 1, graceMs: 0, reconcile: async () => ({ done: false }) };
      for (const n of [1, 2]) await belay.effect(options, () => { console.log("ran"); throw new Error("lost"); }).catch(({ code }) => console.log(code));
      console.log(await belay.breaker("x", { strategy: () => "rollback" }).failed(new Error("no")), await belay.snapshot().catch(({ code }) => code));`;
    const { json } = await project.belay(["run", "--json", "--", process.execPath, "--input-type=module", "-e", code]);
    expect([json.state, json.answer]).toEqual(["done", "ran\neffect_unknown\neffect_unknown\nrollback refused"]);
  });
});
