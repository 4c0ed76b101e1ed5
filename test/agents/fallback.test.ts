import { expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude } from "../kit/claude.ts";
import { codexDriver } from "../kit/codex.ts";
import { copilotDriver } from "../kit/copilot.ts";
import { DRIVERS } from "../kit/drivers.ts";
import { openCodeDriver } from "../kit/opencode.ts";

const quota = (reset) => ({
  status: 429,
  message: `You've hit your usage limit. Try again in ${reset}.`,
});

describeWithClaude("when Claude Code's quota is spent", () => {
  codexDriver.describe("with a fallback", () => {
    it("the job goes to Codex, as does the next, without a request to Claude's provider", async () => {
      const codex = await codexDriver.project([{ sh: "cat half > whole" }, { text: "Finished." }]);
      const lanes = { claude: { fallback: "codex" }, codex: { env: { ...codex.env, BELAY_HOME: undefined } } };
      const project = await claudeProject([bash("echo work > half"), quota("3 hours")], { config: { lanes } });
      const { json, stderr } = await project.run();
      expect(json).toMatchObject({
        state: "done",
        lane: "codex",
        answer: "Finished.",
        attempts: [{ failure_class: "quota_exhausted" }, { cause: "fallback" }],
      });
      expect([project.read("whole"), stderr]).toEqual([
        "work\n",
        expect.stringContaining("AGENT_INFRA_CB_BLOCKED agent=claude action=rerouted to=codex"),
      ]);
      expect(json.usage.tokens).toBe(project.model.tokens() + codex.model.tokens());

      const asked = project.model.requests.length;
      expect([(await project.run()).json.attempts.map(({ lane }) => lane), project.model.requests.length]).toEqual([
        ["codex"],
        asked,
      ]);
    });
  });

  openCodeDriver.describe("with OpenCode as the fallback", () => {
    copilotDriver.describe("and Copilot CLI as the reviewer", () => {
      it("the job goes on there, is reviewed, and has the tokens of all three", async () => {
        const other = await openCodeDriver.project([{ sh: "cat half > whole" }, { text: "Finished." }]);
        const reviewer = await copilotDriver.project([{ sh: "cat whole" }, { text: "verdict: approve" }]);
        const envOf = ({ env }) => ({ ...env, BELAY_HOME: undefined });
        const lanes = {
          claude: { fallback: "opencode" },
          opencode: { env: envOf(other) },
          copilot: { env: envOf(reviewer) },
        };
        const project = await claudeProject([bash("echo work > half"), quota("3 hours")], { config: { lanes } });
        expect((await project.run("--review", "copilot")).json).toMatchObject({
          state: "done",
          answer: "Finished.",
          attempts: [
            { lane: "claude", failure_class: "quota_exhausted" },
            { lane: "opencode", cause: "fallback" },
          ],
          reviews: [{ lane: "copilot", verdict: "approve" }],
          usage: { tokens: project.model.tokens() + other.model.tokens() + reviewer.model.tokens() },
        });
        expect(project.read("whole")).toBe("work\n");
        expect(reviewer.model.requests[0].history).toContain("+work");
      });
    });
  });

  it("the job waits for the stated reset, and finishes in the same conversation", async () => {
    const project = await claudeProject([bash("echo first-half"), quota("4 seconds"), { text: "Finished." }]);
    const { json, stderr } = await project.run();
    const [cut, resumed] = json.attempts;
    expect([json.answer, resumed.conversation, stderr]).toEqual([
      "Finished.",
      cut.conversation,
      expect.stringContaining("whose quota is spent (until "),
    ]);
    expect(Date.parse(resumed.started_at) - Date.parse(cut.ended_at)).toBeGreaterThanOrEqual(4000);
    expect(project.model.of("main").at(-1).history).toContain("first-half");
  });
});

for (const driver of DRIVERS) {
  driver.describe(`a planner on ${driver.name}`, () => {
    it("can write its artifact with its own file tool, and no other file", async () => {
      const project = await driver.project([
        { write: ["plans/next.md", "The plan."] },
        { write: ["plans/other.md", "x"] },
        { text: "Planned." },
      ]);
      expect((await project.run("--role", "planner", "--artifact", "plans/next.md")).json).toMatchObject({
        state: "done",
        attempts: [{}],
      });
      expect([project.read("plans/next.md").trim(), project.exists("plans/other.md")]).toEqual(["The plan.", false]);
    });
  });
}
