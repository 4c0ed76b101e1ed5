import { expect, it } from "vitest";
import { codexDriver } from "../kit/codex.ts";
import { DRIVERS, has, isSampled } from "../kit/drivers.ts";
import { BELAY, COMMAND_POLL } from "../kit/project.ts";
import { withTmux } from "../kit/tmux.ts";

const COMMANDS = {
  claude: ["claude", "--permission-mode", "default"],
  codex: ["codex", "--no-daemon"],
  gemini: ["gemini", "--approval-mode=yolo"],
};

for (const driver of DRIVERS.filter((each) => has(each, "tmux"))) {
  driver.describe(`a job in a live tmux session of ${driver.name}`, () => {
    async function setUp(steps, { hooks = true } = {}) {
      const project = withTmux(await driver.project(steps));
      if (hooks) await project.belay(["hooks", "install", "--user", "--agent", driver.name]);
      project.prepareInteractive();
      const run = (...args) =>
        project.belay(["run", "--agent", driver.name, "--agent-session", "tmux:live", "--json", ...args]);
      return { ...project, run, start: () => project.startSession("live", ...COMMANDS[driver.name]) };
    }

    it("binds its role and budget for one job, and then gives the session back", async () => {
      const steps = [
        { text: "Earlier.", sh: "true", outputTokens: 90_000 },
        { text: "First." },
        { sh: "touch planned" },
        { text: "The plan." },
        { sh: "touch later" },
      ];
      const project = await setUp(steps);
      await project.start();
      expect((await project.run("--title", "earlier", "Warm up.")).json).toMatchObject({
        state: "done",
        answer: "First.",
      });
      const { json } = await project.run("--role", "planner", "--tokens", "50k", "Plan it; 한국어.");
      expect(json).toMatchObject({ state: "done", answer: "The plan.", sandboxed: false, session: "tmux:live" });
      expect(json.usage.tokens).toBeGreaterThan(0);
      expect(json.usage.tokens).toBeLessThan(50_000);
      const told = project.model.requests.map((each) => each.told).join();
      for (const part of ["Role: Planner", "Plan it; 한국어.", "planner role may not do"]) expect(told).toContain(part);
      expect(project.exists("planned")).toBe(false);

      await project.say("live", "Mine again");
      await expect
        .poll(async () => (await project.jobs()).at(-1), COMMAND_POLL)
        .toMatchObject({ title: "Mine again", role: "worker", session: null });
    });

    it.runIf(isSampled(driver))("starts a session where there is none, and ends that one to stop", async () => {
      const project = await setUp([
        { sh: "touch made" },
        { sh: "ls", outputTokens: 9000 },
        { sh: "touch late" },
        { sh: "touch late" },
      ]);
      expect((await project.run("--tokens", "5000", "Work.")).json).toMatchObject({
        state: "blocked",
        signal: "tokens",
      });
      expect([project.exists("made"), await project.hasSession("live")]).toEqual([true, false]);
    });

    it.runIf(isSampled(driver))("delegates as its job", async () => {
      const project = await setUp([{ sh: `node ${BELAY} run -- echo from-the-child` }, { text: "Led." }]);
      const { json } = await project.run("Lead.");
      expect([json.state, (await project.jobs()).at(-1)]).toMatchObject([
        "done",
        { parent: json.id, answer: "from-the-child" },
      ]);
    });

    it.runIf(isSampled(driver))("is refused without Belay's hooks, with the fix", async () => {
      const project = await setUp([], { hooks: false });
      await project.start();
      const { json, code } = await project.run("Work.");
      expect([code === 0, JSON.stringify(json)]).toEqual([
        false,
        expect.stringContaining(`belay hooks install --user --agent ${driver.name}`),
      ]);
      expect(project.model.requests).toEqual([]);
    });
  });
}

codexDriver.describe("a Codex lead whose own sandbox hides its job", () => {
  it("is told so, and neither opens the store nor has its supervisor taken for dead", async () => {
    const project = withTmux(await codexDriver.project([{ sh: `node ${BELAY} run -- true` }, { text: "Led." }]));
    await project.belay(["hooks", "install", "--user", "--agent", "codex"]);
    project.prepareInteractive();
    await project.startSession("live", ...COMMANDS.codex);
    await project.sees("live", /›/);
    await project.run("--agent-session", "tmux:live");
    expect([await project.jobs(), project.model.requests.map(({ told }) => told).join()]).toMatchObject([
      [{ state: "done" }],
      expect.stringContaining("own sandbox keeps"),
    ]);
  });
});
