import { describe, expect, it } from "vitest";
import { COMMAND_POLL, makeProject } from "../kit/project.ts";
import { gate, open, withQueue } from "../kit/queue.ts";

const projectOf = (schedules) => withQueue(makeProject({ config: { sandbox: "off", schedules } }));

describe("a schedule", () => {
  it("runs under two real workers without overlap, and outlasts a broken belay.yaml", async () => {
    const project = projectOf({ tick: { cron: "* * * * * *", role: "reviewer", command: ["sh", "-c", gate("go")] } });
    const workers = [project.belay(["worker"]), project.belay(["worker"])];
    await expect
      .poll(
        () =>
          workers
            .map(({ output }) => output.stderr)
            .join()
            .split("is still running").length,
      )
      .toBeGreaterThan(3);
    expect(await project.jobs()).toMatchObject([{ state: "running" }]);
    project.write("belay.yaml", "lanes: [");
    await expect.poll(() => workers[0].output.stderr).toContain("The schedules were not read");
    open(project, "go");
    await expect.poll(async () => (await project.jobs()).length, COMMAND_POLL).toBeGreaterThan(2);
    const ticks = (await project.belay(["audit", "export"])).stdout.match(/"due":"[^"]+"/g);
    expect(new Set(ticks).size).toBe(ticks.length);
  });

  it.each([
    [{ cron: "61 * * * *" }, "`cron` must be a pattern"],
    [{ cron: "60/5 * * * *" }, "60-59/5"],
    [{ cron: "0 0 31 2 *" }, "never comes"],
    [{ cron: "2027-01-01T10:00:00" }, "`cron` must be a pattern"],
    [{ timezone: "Seoul" }, "such as Asia/Seoul"],
    [{ agent: "nobody" }, "`agent` must be one of"],
    [{ prompt: null }, "give the task once"],
    [{ expect: "(" }, "must be a regular expression"],
  ])("with %j is an error at its line", async (change, text) => {
    const { code, stderr } = await projectOf({ s: { cron: "0 * * * *", prompt: "x", ...change } }).belay([
      "submit",
      "x",
    ]);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/belay\.yaml:\d+: /)]);
    expect(stderr).toContain(text);
  });

  it.each([{ prompt: null, prompt_file: "none.md" }, { after: "typo" }, { needs: "data" }])(
    "with %j fails doctor",
    async (change) => {
      const { checks } = (
        await projectOf({ s: { cron: "@daily", prompt: "x", ...change } }).belay(["doctor", "--json"])
      ).json;
      expect(checks.at(-1)).toMatchObject({ status: "fail", detail: "every tick would be skipped" });
    },
  );

  it.each([
    ["0 */3 * * *", "never holds a tick back"],
    ["* * * * *", "one trip costs 45 ticks"],
  ])("every %s is warned of by doctor", async (cron, text) => {
    const { checks } = (await projectOf({ s: { cron, prompt: "x" } }).belay(["doctor", "--json"])).json;
    expect(checks.at(-1)).toMatchObject({ name: "schedule s", status: "warn", detail: expect.stringContaining(text) });
  });
});
