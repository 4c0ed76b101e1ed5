import { expect, it } from "vitest";
import { bash, claudeProject, describeWithClaude, times } from "../kit/claude.ts";
import { CODE_MODE, call, codexProject, describeWithCodex } from "../kit/codex.ts";
import { describeWithGemini, geminiProject } from "../kit/gemini.ts";

const STEPS = 30;
const logOf = async (project) => (await project.belay(["logs", "last"])).stdout;

describeWithCodex("a cost limit on Codex's default model, which has no list price", () => {
  const step = (n) => ({ ...call("exec", `await tools.exec_command({ cmd: "echo ${n}" });`), outputTokens: 1000 });

  it("holds, and the job says at which rate", async () => {
    const project = await codexProject(times(STEPS, step), { model: CODE_MODE });
    const { json, stderr } = await project.run("--cost", "0.05");
    expect(json).toMatchObject({ state: "blocked", signal: "cost" });
    expect(project.model.requests.length).toBeLessThanOrEqual(3);
    expect(stderr).toContain("No price is known for gpt-6.3-astra, so it is charged at the rate of gpt-6-astra.");
  });

  it("holds for a daily cap", async () => {
    const project = await codexProject([{ text: "Done.", outputTokens: 1000 }], {
      model: CODE_MODE,
      config: { daily_cost: 0.01 },
    });
    const first = await project.run();
    const second = await project.run("--no-wait");
    expect({ first: first.json.state, second: second.json.state }).toEqual({ first: "done", second: "queued" });
    expect(project.model.requests).toHaveLength(1);
  });

  it("goes by the person's own price", async () => {
    const project = await codexProject([step(0)], {
      model: CODE_MODE,
      config: { prices: { "gpt-6.3-*": { input: 0, output: 1 } } },
    });
    const { json } = await project.run("--cost", "0.05");
    expect(json).toMatchObject({ state: "done", usage: { cost_usd: 0.00105 } });
    expect(await logOf(project)).not.toContain("No price is known");
  });
});

describeWithGemini("a cost limit on a Gemini model with no list price", () => {
  it("holds", async () => {
    const project = await geminiProject(times(STEPS, (n) => ({ sh: `echo ${n}`, outputTokens: 10_000 })));
    const { json } = await project.run("--cost", "0.05", "--model", "gemini-9-pro");
    expect(json).toMatchObject({ state: "blocked", signal: "cost" });
    expect(project.model.requests.length).toBeLessThanOrEqual(2);
  });
});

describeWithClaude("Claude Code's costs", () => {
  it("a limit holds on its default model when it is started by hand", async () => {
    const step = (n) => bash(`sleep 0.3; echo ${n}`, { usage: { output_tokens: 10_000 } });
    const project = await claudeProject(times(STEPS, step), { budget: { cost_budget_per_session: 0.05 } });
    await project.belay(["hooks", "install", "--agent", "claude"]);
    await project.exec(["claude", "-p", "--allowedTools", "Bash"], { input: "Go." });
    expect((await project.belay(["status", "last", "--json"])).json).toMatchObject({ signal: "cost" });
    expect(project.model.requests.length).toBeLessThanOrEqual(3);
    expect(await logOf(project)).toContain("charged at the rate of claude-opus-5-5");
  });

  it("cache writes that last an hour are charged at their own rate in mid-run", async () => {
    const usage = { cache_creation_input_tokens: 80_000, cache_creation: { ephemeral_1h_input_tokens: 80_000 } };
    const statusInMidRun = [];
    const project = await claudeProject([
      bash("sleep 0.3", { usage }),
      async () => {
        statusInMidRun.push((await project.belay(["status", "last", "--json"])).json);
        return { text: "Done." };
      },
    ]);
    await project.run("--model", "claude-opus-5-5");
    // 80,000 at $8 a million, and $0.0016 for the rest of the reply. At the five-minute rate it would be $0.4016.
    expect(statusInMidRun).toMatchObject([{ usage: { cost_usd: 0.6416 } }]);
  });

  it("the person's own price stands against the CLI's bill at list prices", async () => {
    const project = await claudeProject([bash("echo 1", { usage: { output_tokens: 100_000 } })], {
      config: { prices: { "claude-*": { input: 0, output: 0.1 } } },
    });
    const { json } = await project.run("--cost", "0.05");
    expect(json).toMatchObject({ state: "done", usage: { cost_usd: 0.010005 } });
  });
});
