import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentOf } from "../../../agents/index.ts";
import { BelayError } from "../../../core/errors.ts";
import { withoutHidden } from "../../../core/lane-env.ts";
import type { Env } from "../../../core/machine.ts";
import { withheldFrom } from "../../../core/notify/receivers.ts";
import type { Lane } from "../../../core/policy.ts";
import { shellQuote } from "../../../core/text.ts";
import { homeOf } from "../../../host/home.ts";
import { findProgram } from "../../../host/processes/find.ts";
import { markerEnv } from "../../../host/processes/stop.ts";
import type { Tmux } from "../../../host/tmux.ts";
import type { AttemptContext } from "../../guard/context.ts";
import { findInstalls, hookHandlers } from "../by-hand/install.ts";
import { laneEnv } from "../runner.ts";

/** tmux sets these for the new pane, and the rest describe the shell that Belay was started from. */
const NOT_INHERITED = /^(TMUX|TMUX_PANE|TERM|TERM_PROGRAM\w*|PWD|OLDPWD|SHLVL|_|COLUMNS|LINES|CI)$/;

/**
 * Starts the lane's agent in a new tmux session. The agent carries the attempt's marker, so Belay may stop it later.
 */
export async function startAgent({ rt, job, attempt, sandbox }: AttemptContext, tmux: Tmux): Promise<void> {
  const { lane } = job.policy;
  // Without colours, a placeholder in the input cannot be told from typed text.
  const own = {
    ...withheldFrom(job.policy),
    CLAUDECODE: undefined,
    NO_COLOR: undefined,
    BELAY_HOME: homeOf(rt.env),
    ...markerEnv(attempt.ownership.marker),
  };
  const env = laneEnv({ ...withoutHidden(rt.env, lane), ...own }, lane, rt.env);
  const argv = await commandLine(lane, attempt.conversation, job.workspace, env);
  if (!findProgram(argv[0] ?? "", env, job.workspace))
    throw new BelayError(
      "launch_failed",
      `Cannot start \`${argv[0]}\`: it was not found. Install it, or give its path as the lane's \`command\`.`,
    );
  const variables = Object.entries(env)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name) && !NOT_INHERITED.test(name))
    .map(([name, value]) => (value === undefined ? `unset ${name}` : `export ${name}=${shellQuote(value)}`));
  const script = join(sandbox.own.scratch, "start.sh");
  const lines = [
    'rm -f "$0"',
    ...unsetLines(lane),
    ...variables,
    `cd ${shellQuote(job.workspace)} && exec ${argv.map(shellQuote).join(" ")}`,
  ];
  writeFileSync(script, `${lines.join("\n")}\n`, { mode: 0o600 });
  await tmux.start(script);
}

/** A pane also inherits from the tmux server, which may have variables that this process lacks. */
function unsetLines({ unsetEnv }: Lane): string[] {
  // These are put into the script unquoted. A glob with any other character matches no variable of a shell.
  const globs = unsetEnv.filter((glob) => /^[\w*?[\]!-]+$/.test(glob));
  if (globs.length === 0) return [];
  return [
    "for belay_name in $(env | sed -n 's/^\\([A-Za-z_][A-Za-z0-9_]*\\)=.*/\\1/p'); do",
    `  case $belay_name in (TMUX|TMUX_PANE|TERM) ;; (${globs.join("|")}) unset "$belay_name" ;; esac`,
    "done",
  ];
}

async function commandLine(
  lane: Lane,
  conversation: string | null,
  root: string,
  env: Env,
): Promise<readonly string[]> {
  const installedHooks = await agentOf(lane).installedHooks?.();
  if (!installedHooks) return [...(lane.command ?? []), ...lane.args];
  const missing =
    findInstalls(installedHooks, root, env).length === 0 ? hookHandlers(lane.agent, installedHooks, env) : null;
  const argv = installedHooks.interactive?.(lane, conversation, missing);
  if (argv) return argv;
  throw new BelayError(
    "launch_failed",
    `A session of ${lane.agent} needs Belay's hooks. Run \`belay hooks install --user --agent ${lane.agent}\`, and resume the job.`,
  );
}
