import { statSync } from "node:fs";
import { resolve } from "node:path";
import { locateProject } from "../../config/project.ts";
import type { Env } from "../../core/machine.ts";
import { describeTarget, type Receiver, type Target } from "../../core/notify/receivers.ts";
import { plural } from "../../core/text.ts";
import { findProgram } from "../../host/processes/find.ts";
import { targetProblem } from "../notify/deliver.ts";
import { listNotifications } from "../notify/outbox.ts";
import { openRuntime } from "../runtime.ts";
import { type CheckFinding, ok } from "./finding.ts";

/** A failure older than this is still listed, but the doctor no longer warns about it. */
const RECENT_MS = 7 * 86_400_000;

/** Checks the receivers' settings and their recent failures, without sending anything. */
export async function checkNotifications(
  root: string,
  receivers: readonly Receiver[],
  env: Env,
): Promise<CheckFinding> {
  const targets = receivers.map(({ target }) => target);
  for (const target of targets) {
    const isMissing = target.type === "command" && !findProgram(target.argv[0] ?? "", env, target.cwd);
    const problem = isMissing ? "it was not found" : targetProblem({ env }, target);
    if (problem)
      return {
        status: "fail",
        detail: `${describeTarget(target)}: ${problem}`,
        fix: "Mend that, and run `belay notify test`.",
      };
  }
  const { name } = await locateProject(root);
  const rt = await openRuntime(env);
  const troubled = (await listNotifications(rt, name).finally(() => rt.store.close())).filter(
    ({ error, created_at }) => error !== null && rt.clock.nowMs() - Date.parse(created_at) < RECENT_MS,
  );
  const [last] = troubled;
  if (last)
    return {
      status: "warn",
      detail: `${plural(troubled.length, "notification")} not delivered; ${last.receiver}: ${last.error}`,
      fix: "`belay notify list` shows them, and `belay notify send --all` tries them again.",
    };
  const [exposed] = targets.flatMap(filesInProject);
  if (exposed)
    return {
      status: "warn",
      detail: `agents can edit ${exposed}, which a receiver runs outside the sandbox`,
      fix: "Move it out of the project.",
    };
  return ok(`${targets.map(describeTarget).join(", ")}; \`belay notify test\` tries them`);
}

/** The program of a `command` receiver, or the script that it runs, if that file lies inside the project. */
function filesInProject(target: Target): string[] {
  if (target.type !== "command") return [];
  return target.argv.slice(0, 2).filter((word) => {
    const file = resolve(target.cwd, word);
    try {
      return file.startsWith(`${target.cwd}/`) && statSync(file).isFile();
    } catch {
      // Most arguments name no file.
      return false;
    }
  });
}
