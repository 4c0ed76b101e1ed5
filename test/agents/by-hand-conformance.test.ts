// What conformance.test.ts asks of a launched agent, for one that a person started and whose supervisor keeps dying.
// Checks, retries and the sandbox are left out, since such an agent has none.
import { expect, it } from "vitest";
import { killSupervisors } from "../kit/by-hand.ts";
import { DRIVERS, isFirst, isSampled } from "../kit/drivers.ts";

const DONE = { text: "All done." };
const times = (count, step) => Array.from({ length: count }, (_, index) => step(index));
const told = (project) => project.model.requests.map((request) => request.told).join("\n");
const jobs = async (project) => (await project.belay(["status", "--json"])).json.jobs;

for (const driver of DRIVERS) {
  driver.describe(
    `${driver.name}, started by hand, conforms although its supervisor is killed before each reply`,
    () => {
      async function installed(steps, options = {}) {
        const afterKill = (step) => async () => {
          project.kills += await killSupervisors(project);
          return step;
        };
        const project = Object.assign(await driver.project(steps.map(afterKill), options), { kills: 0 });
        await project.belay(["hooks", "install", "--agent", driver.name, "--user"]);
        return project;
      }

      it("a healthy run, with a kill during a call too, is counted, gated and can be rolled back", async () => {
        const slow = "echo half > a.txt; touch ../in; until [ -e ../go ]; do sleep 0.05; done; echo whole > a.txt";
        const project = await installed(
          [{ sh: "cat absent.txt" }, { write: ["b.txt", "b\n"] }, { sh: "sh slow.sh" }, { sh: "sh send.sh" }, DONE],
          {
            files: { "a.txt": "start", "slow.sh": slow, "send.sh": "touch sent" },
            config: { rules: [{ command: "sh send.sh", verdict: "ask" }] },
          },
        );
        const running = project.byHand("Go.");
        await expect.poll(() => project.exists("../in")).toBe(true);
        expect(await killSupervisors(project)).toBe(1);
        project.write("../go", "");
        await running;

        await expect.poll(project.processes).toBe(0);
        expect(project.kills).toBeGreaterThanOrEqual(4);
        const [job, ...others] = await jobs(project);
        expect({ others, state: job.state, tokens: job.usage.tokens }).toEqual({
          others: [],
          state: "done",
          tokens: project.model.tokens(),
        });
        expect(job.usage.cost_usd).toBeGreaterThan(0);
        expect({ a: project.read("a.txt"), sent: project.exists("sent") }).toEqual({ a: "whole\n", sent: false });
        await project.belay(["rollback", "last", "--scope", "task_start", "--yes"]);
        expect({ a: project.read("a.txt"), b: project.exists("b.txt") }).toEqual({ a: "start", b: false });
        expect((await project.belay(["audit", "verify"])).code).toBe(0);
      });

      it.runIf(isFirst(driver))("a loop with varied wording is warned", async () => {
        const project = await installed(times(7, (n) => ({ sh: `echo 'FAIL one test'; exit 1 # look ${n}` })));
        await project.byHand("Go.");
        expect(told(project)).toContain("brought nothing new");
      });

      it.runIf(isSampled(driver))("a token budget stops the task within two replies", async () => {
        const steps = times(8, (n) => ({ sh: `touch step-${n}`, outputTokens: 10_000 }));
        const project = await installed(steps, { budget: { token_budget_per_task: 25_000 } });
        await project.byHand("Go.");
        expect({ first: project.exists("step-0"), late: project.exists("step-4") }).toEqual({
          first: true,
          late: false,
        });
        expect(await jobs(project)).toMatchObject([{ state: "blocked", signal: "tokens" }]);
      });
    },
  );
}
