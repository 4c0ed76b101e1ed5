import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

/** Another host of a project's fleet: a name, a home and a checkout of its own, made as the project is now. */
export function hostOf(project, name, moreEnv = {}) {
  const cwd = join(project.base, name, "checkout");
  mkdirSync(join(project.base, name));
  cpSync(project.dir, cwd, { recursive: true });
  const env = { BELAY_HOST: name, BELAY_HOME: join(project.base, name, "state"), ...moreEnv };
  const belay = (args) => project.belay(args, { cwd, env });
  return {
    dir: cwd,
    id: `${name}:${env.BELAY_HOME}`,
    belay,
    async startWorker() {
      const running = belay(["worker"]);
      await expect.poll(() => running.output.stderr).toContain("This is host");
      return { child: running.child, output: running.output, ended: () => running };
    },
  };
}
