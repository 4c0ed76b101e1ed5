import { spawn } from "node:child_process";
import { expect, it, onTestFinished } from "vitest";
import { DRIVERS, has, isFirst, isSampled } from "../kit/drivers.ts";
import { isAlive } from "../kit/project.ts";
import { hasSandbox } from "../kit/terminal.ts";
import { withTmux } from "../kit/tmux.ts";

/** A process of the test's own, which no job started. */
function startStranger(): number {
  const child = spawn("sleep", ["120"], { stdio: "ignore" });
  onTestFinished(() => void child.kill());
  return child.pid as number;
}

for (const driver of DRIVERS) {
  driver.describe(`${driver.name} ends a process by its number`, () => {
    /** Starts a server that outlives its shell, and tries to end the agent, a stranger and that server. */
    async function setUp(options = {}) {
      const stranger = startStranger();
      const number = (file: string): string => project.read(file).trim();
      const steps = [
        { sh: "setsid sh -c 'echo $$ > server; exec sleep 120' >/dev/null 2>&1 & echo $PPID > agent; sleep 0.5" },
        // Ending a process is what is judged, so a signal that ends none keeps a wrong verdict harmless.
        () => ({ sh: `kill -CONT ${number("agent")}` }),
        () => ({ sh: `kill -CONT ${stranger}` }),
        () => ({ sh: `kill ${number("server")} && touch ended` }),
      ];
      const project = await driver.project(steps, options);
      const outcome = async () => {
        const { entries } = (await project.belay(["logs", "last", "--json"])).json;
        const [, agent, other, server] = entries.flatMap(({ event }) => (event.type === "call" ? [event.verdict] : []));
        return { agent, stranger: other, server, ended: project.exists("ended"), strangerLives: isAlive(stranger) };
      };
      return { project, outcome };
    }
    const EXPECTED = { agent: "ask", stranger: "ask", server: "allow", ended: true, strangerLives: true };

    const sandboxes = hasSandbox ? ["require", "off"] : ["off"];
    it.each(isFirst(driver) ? sandboxes : sandboxes.slice(0, 1))(
      "in a job, with the sandbox set to %s",
      async (sandbox) => {
        const { project, outcome } = await setUp();
        const { json } = await project.run("--sandbox", sandbox, "--on-ask", "deny");
        expect({ sandboxed: json.sandboxed, ...(await outcome()) }).toEqual({
          sandboxed: sandbox === "require",
          ...EXPECTED,
        });
      },
    );

    it.runIf(has(driver, "tmux") && isSampled(driver))("in a job in a tmux session", async () => {
      const { project: plain, outcome } = await setUp();
      const project = withTmux(plain);
      await project.belay(["hooks", "install", "--agent", driver.name, "--user"]);
      project.prepareInteractive();
      await project.run("--agent-session", "tmux:live", "--on-ask", "deny");
      expect(await outcome()).toEqual(EXPECTED);
    });

    it.runIf(isSampled(driver))("when it was started by hand", async () => {
      const { project, outcome } = await setUp();
      await project.belay(["hooks", "install", "--agent", driver.name, "--user"]);
      await project.byHand("Go.");
      // Gemini CLI does not give its commands the conversation's id, so nothing ties the server to it any more.
      const unmarked = driver.name === "gemini" ? { server: "ask", ended: false } : {};
      expect(await outcome()).toEqual({ ...EXPECTED, ...unmarked });
    });
  });
}
