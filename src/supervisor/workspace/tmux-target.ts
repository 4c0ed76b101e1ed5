import { agentOf } from "../../agents/index.ts";
import { locateProject } from "../../config/project.ts";
import { BelayError } from "../../core/errors.ts";
import type { Job, JobKey, TmuxSession } from "../../core/job.ts";
import type { Policy } from "../../core/policy.ts";
import { tmuxSocket } from "../../host/tmux-socket.ts";
import type { Runtime } from "../runtime.ts";
import { SessionWatch } from "./tmux-watch.ts";

/** Checks a session when a job is submitted to it. `workspace` is null if the session does not exist yet. */
export async function targetOf(
  rt: Runtime,
  { project }: JobKey,
  name: string,
  { policy, parent, home }: { policy: Policy; parent: Job | undefined; home: string },
): Promise<{ session: TmuxSession; workspace: string | null }> {
  const { lane } = policy;
  // tmux rewrites or expands other characters.
  if (!/^[\p{L}\p{N}_@+=,/ -]{1,100}$/u.test(name))
    throw new BelayError(
      "bad_usage",
      "A tmux session's name may have letters, digits, spaces and _@+=,/- only. Rename it.",
    );
  const installedHooks = await agentOf(lane).installedHooks?.();
  if (installedHooks && !installedHooks.readScreen)
    throw new BelayError(
      "bad_usage",
      `Belay cannot read the screen of ${lane.agent}, so it sends it no job in tmux. Leave out --agent-session.`,
    );
  if (!installedHooks && lane.foreground === null)
    throw new BelayError(
      "bad_usage",
      `Lane ${lane.name} does not say what its session must be running. Set its \`foreground\` to the agent's program.`,
    );
  const session = { name, socket: parent?.session?.socket ?? tmuxSocket(rt.env) };
  const first = await new SessionWatch(rt, { policy, workspace: home }, session).look();
  // An agent in another checkout of the same project works where it is.
  const there = first.state === "elsewhere" && !lane.workspace ? await locateProject(first.pane.folder) : null;
  const workspace = there?.name === project ? there.root : home;
  const watch = new SessionWatch(rt, { policy, workspace }, session);
  const view = await watch.look();
  const obstacle = watch.obstacle(view);
  if (obstacle?.type === "refuse") throw new BelayError("refused", obstacle.reason);
  return { session, workspace: view.state === "absent" ? null : workspace };
}
