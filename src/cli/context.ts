import { locateProject, type Project } from "../config/project.ts";
import { BelayError } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import { openRuntime, type Runtime } from "../supervisor/runtime.ts";

export function insideJob(): boolean {
  return Boolean(process.env.BELAY_URL && process.env.BELAY_TOKEN);
}

export function refuseInsideJob(): void {
  if (insideJob())
    throw new BelayError("refused", "This command is not available inside a job. A person can run it outside.");
}

/** Opens the store for the current project. A command that an agent runs inside a job never does. */
export async function inProject<T>(work: (rt: Runtime, project: Project) => Promise<T>): Promise<T> {
  refuseInsideJob();
  const project = await locateProject(process.cwd());
  return withRuntime(process.env, (rt) => work(rt, project));
}

export async function withRuntime<T>(env: Env, work: (rt: Runtime) => Promise<T>): Promise<T> {
  const rt = await openRuntime(env);
  try {
    return await work(rt);
  } finally {
    await rt.store.close();
  }
}
