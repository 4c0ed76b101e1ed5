import { expect, it } from "vitest";
import { breakRelay, dropHooks } from "../kit/broken-hooks.ts";
import { DRIVERS, isSampled } from "../kit/drivers.ts";
import { enrol, hasSandbox, pendingRequests } from "../kit/terminal.ts";

const SANDBOXES = hasSandbox || process.env.BELAY_TEST_ALL ? ["off", "require"] : ["off"];
const DONE = { text: "All done." };
const NO_RETRY = { failures: { unknown: { action: "escalate" } } };
const times = (count, step) => Array.from({ length: count }, (_, index) => step(index));
const told = (project) => project.model.requests.map((request) => request.told).join("\n");

for (const driver of DRIVERS) {
  driver.describe(`${driver.name} conforms`, () => {
    it("a healthy run ends done, with the model's own token count", async () => {
      const commit =
        "git init -q && git add a.txt && git -c user.name=t -c user.email=t@example.com commit -qm one && touch committed";
      const project = await driver.project([
        { sh: "cat absent.txt" },
        { write: ["a.txt", "hello\n"] },
        { sh: commit },
        DONE,
      ]);
      const { code, json } = await project.run();
      expect(json).toMatchObject({
        state: "done",
        answer: "All done.",
        lane: driver.name,
        usage: { tokens: project.model.tokens() },
      });
      expect([code, project.read("a.txt"), project.exists("committed")]).toEqual([0, "hello\n", true]);
      const { entries } = (await project.belay(["logs", "last", "--json"])).json;
      expect(entries.filter(({ event }) => event.type === "result").map(({ event }) => event.ok)).toEqual([
        false,
        true,
        true,
      ]);
    });

    it.runIf(isSampled(driver))("a loop with varied wording is warned, then blocked", async () => {
      const project = await driver.project(
        times(60, (n) => ({ sh: `echo 'FAIL one test'; exit 1 # look ${n}`, description: `Look ${n}` })),
      );
      const { code, json } = await project.run();
      expect([code, json.signal, told(project)]).toEqual([3, "loop", expect.stringContaining("brought nothing new")]);
      expect(project.model.requests.length).toBeLessThanOrEqual(10);
    });

    it("a token budget stops the job within two replies, and resume carries on the conversation", async () => {
      const step = (n) => (request) =>
        request.told.includes("Wrap up") ? DONE : { sh: `echo step-${n}`, outputTokens: 10_000 };
      const project = await driver.project(times(30, step));
      const { json } = await project.run("--tokens", "25k");
      expect([json.signal, project.model.requests.length <= 3 + 2]).toEqual(["tokens", true]);
      const resumed = (await project.belay(["resume", "last", "--tokens", "25k", "--message", "Wrap up.", "--json"]))
        .json;
      expect([resumed.state, resumed.usage.tokens]).toEqual(["done", project.model.tokens()]);
      expect(resumed.attempts[1].conversation).toBe(json.attempts[0].conversation);
    });

    // Without the sandbox, which would hold the role even if the guard did not.
    it("a read-only role reads and cannot write", async () => {
      const project = await driver.project(
        [{ sh: "echo x > b.txt" }, { write: ["c.txt", "x\n"] }, { sh: "cat a.txt" }, DONE],
        { files: { "a.txt": "the-content" } },
      );
      const { json } = await project.run("--role", "planner", "--sandbox", "off");
      expect([json.state, project.exists("b.txt"), project.exists("c.txt")]).toEqual(["done", false, false]);
      expect(told(project)).toMatch(/planner role may not.*planner role may not.*the-content/s);
    });

    it("a gated call is held, runs once when approved, and never when unanswered", async () => {
      const options = (wait) => ({
        files: { "send.sh": "echo >> sent" },
        config: { approvals: { wait }, rules: [{ command: "sh send.sh", verdict: "ask" }] },
      });
      const project = await driver.project([{ sh: "sh send.sh" }, DONE], options("10m"));
      const lead = await enrol(project);
      const running = project.run();
      const [{ id }] = await pendingRequests(project);
      expect(project.exists("sent")).toBe(false);
      await project.belay(["approve", id], lead);
      expect([(await running).code, project.read("sent")]).toEqual([0, "\n"]);

      const unanswered = await driver.project(
        times(9, () => ({ sh: "sh send.sh" })),
        options("1s"),
      );
      expect([(await unanswered.run()).code, unanswered.exists("sent"), unanswered.processes()]).toEqual([4, false, 0]);
    });

    it("a message reaches the model in mid-run, once, and a follow-up has the same conversation", async () => {
      async function tellAndGoOn() {
        await project.belay(["tell", "last", "Use the blue one."]);
        return { sh: "echo first" };
      }
      const project = await driver.project([tellAndGoOn, { sh: "echo second" }, DONE, DONE]);
      expect((await project.run()).json.attempts).toHaveLength(1);
      expect(project.model.requests.map((request) => request.told.includes("Use the blue one."))).toEqual([
        false,
        true,
        false,
      ]);
      const { attempts } = (await project.belay(["tell", "last", "Now the red one.", "--wait", "--json"])).json;
      expect(project.model.requests.at(-1).told).toContain("Now the red one.");
      expect(attempts[1].conversation).toBe(attempts[0].conversation);
    });

    it.runIf(isSampled(driver))("a failing check goes back to the agent, and the job can be rolled back", async () => {
      const project = await driver.project([{ sh: "echo wrong > a.txt" }, DONE, { write: ["fixed", "x\n"] }, DONE], {
        files: { "a.txt": "start" },
      });
      const { json } = await project.run("--check", "test -e fixed || { echo not-fixed-yet; false; }");
      expect([json.state, json.attempts.length, told(project)]).toEqual([
        "done",
        2,
        expect.stringContaining("not-fixed-yet"),
      ]);
      await project.belay(["rollback", "last", "--yes"]);
      expect([project.read("a.txt"), project.exists("fixed")]).toEqual(["wrong\n", false]);
      await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
      expect(project.read("a.txt")).toBe("start");
    });

    it("a quota error gets its class, and is waited out", async () => {
      const project = await driver.project([{ sh: "echo first" }, { quota: true }, DONE], {
        config: { failures: { quota_exhausted: { backoff: "0.1s" } } },
      });
      expect((await project.run()).json).toMatchObject({
        state: "done",
        attempts: [{ failure_class: "quota_exhausted" }, { cause: "wait" }],
      });
    });

    it("with the hook endpoint gone, no call gets through and the agent ends", async () => {
      let running: ReturnType<typeof project.run>;
      async function kill() {
        running.child.kill("SIGKILL");
        await running;
        return { sh: "touch after-0" };
      }
      const project = await driver.project([
        { sh: "echo first" },
        kill,
        ...times(60, (n) => ({ sh: `touch after-${n}` })),
      ]);
      running = project.run("--sandbox", "off");
      await running;
      await expect.poll(project.processes).toBe(0);
      expect([project.exists("after-0"), project.exists("after-1"), project.model.requests.length < 10]).toEqual([
        false,
        false,
        true,
      ]);
    });

    it("with its hook missing, no call that writes gets through", async () => {
      const project = await driver.project([{ sh: "touch written" }], { config: NO_RETRY });
      dropHooks(project, driver.name);
      const { json } = await project.run("--sandbox", "off");
      expect({ isDone: json.state === "done", written: project.exists("written") }).toEqual({
        isDone: false,
        written: false,
      });
      expect(project.exists("../broken")).toBe(true);
      // OpenCode has no provider until the plugin has loaded.
      if (driver.name === "opencode") expect(project.model.requests).toEqual([]);
    });

    // Claude Code posts its hooks itself, so it has no relay that could fail.
    it.runIf(driver.name !== "claude").each(["crash", "hang"])(
      "with a hook that would %s, no call that writes gets through",
      async (fault) => {
        const project = await driver.project([{ sh: "touch before" }, { sh: "touch written" }], { config: NO_RETRY });
        breakRelay(project, "touch written", fault);
        const running = project.run("--sandbox", "off");
        await expect.poll(() => project.exists("../broken")).toBe(true);
        if (fault === "hang") await project.belay(["cancel", "last"]);
        await running;
        expect({ before: project.exists("before"), written: project.exists("written") }).toEqual({
          before: true,
          written: false,
        });
      },
    );

    it.runIf(driver.name !== "claude")("a late first hook is not taken for a missing one", async () => {
      const project = await driver.project([{ sh: "touch written" }], { config: NO_RETRY });
      breakRelay(project, "", "late");
      const { json } = await project.run("--sandbox", "off");
      expect({ state: json.state, wasLate: project.exists("../broken") }).toEqual({ state: "done", wasLate: true });
    });

    it.each(isSampled(driver) ? SANDBOXES : SANDBOXES.slice(-1))(
      "a stop leaves no survivor (sandbox %s)",
      async (sandbox) => {
        const project = await driver.project([{ sh: "sh daemons.sh" }], {
          files: {
            "daemons.sh": "nohup sleep 600 >/dev/null 2>&1 & setsid sleep 600 >/dev/null 2>&1 & touch ready; sleep 600",
          },
        });
        const running = project.run("--sandbox", sandbox);
        await expect.poll(() => project.exists("ready")).toBe(true);
        await project.belay(["cancel", "last"]);
        expect([(await running).json.state, project.processes()]).toEqual(["cancelled", 0]);
      },
    );
  });
}
