import { expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude } from "../kit/claude.ts";
import { codexDriver } from "../kit/codex.ts";

describeWithClaude("Claude Code writes", () => {
  codexDriver.describe("and Codex reviews", () => {
    it("asks for a change, which is made in the same conversation, and approves", async () => {
      const codex = await codexDriver.project([
        { sh: "echo mine > greeting" },
        { text: "Greet the whole world.\n\nverdict: changes" },
        { text: "That is right now.\n\nverdict: approve" },
      ]);
      const lanes = { codex: { env: { ...codex.env, BELAY_HOME: undefined } } };
      const steps = [
        bash("echo hello > greeting"),
        { text: "Written." },
        bash("echo world >> greeting"),
        { text: "Amended." },
      ];
      const project = await claudeProject(steps, { config: { lanes } });
      const { json } = await project.run("--review", "codex", "--check", "grep -q hello greeting");
      expect(json).toMatchObject({
        state: "done",
        answer: "Amended.",
        attempts: [{ lane: "claude" }, { cause: "findings", conversation: json.attempts[0].conversation }],
        reviews: [{ lane: "codex", verdict: "changes" }, { verdict: "approve" }],
        usage: { tokens: project.model.tokens() + codex.model.tokens() },
      });
      expect(project.read("greeting")).toBe("hello\nworld\n");
      expect(project.model.requests.map(({ told }) => told).join()).toContain("Greet the whole world.");
      expect(codex.model.requests.at(-1).told).toContain("+world");
    });
  });
});
