import { stringify } from "yaml";
import { PRESETS, type PresetName } from "../core/budget.ts";

export function budgetTemplate(name: PresetName): string {
  const preset = PRESETS[name];
  return `# Belay's budget for each job (preset: ${name}). Exceeding a value here stops the job and hands it to you.

# Fresh input, cache writes and output, over all attempts and subagents. Cache reads are not counted.
token_budget_per_task: ${preset.tokens}

# Running time. Time spent queued, waiting for a person or with the machine asleep is not counted.
time_budget_seconds: ${preset.timeS}

# How long an agent may give no sign while it waits for no call, model or approval.
# idle_timeout_seconds: 120

# How often the same unchanged lines, or the same folder, may be read with no progress in between.
repeated_exploration_limit: ${preset.exploration}

# Estimated US dollars for a job and its children. There is no limit unless you set one.
# cost_budget_per_session: 5

# A spawn past one of these is denied, and repeated tries stop the job.
# max_subagent_depth: 3
# max_subagents: 50

# How long a consulted peer may take.
# peer_consult_timeout_seconds: 120

# How many options a handoff offers.
handoff_recommendations_min: 1
handoff_recommendations_max: 3
`;
}

/** What `belay init` has found in the project. */
export interface Found {
  checks: readonly string[];
  setup: readonly string[];
  copy: readonly string[];
}

const CHECKS_EXAMPLE = `# checks:
#   - npm test
#   - { run: npx tsc, after_edit: "*.ts", timeout: 2m }`;
const WORKTREE_EXAMPLE = `# worktree:
#   copy: [.env]
#   setup: npm ci`;

export function projectTemplate({ checks, setup, copy }: Found): string {
  const worktree = Object.fromEntries(Object.entries({ copy, setup }).filter(([, list]) => list.length > 0));
  return `# Belay's settings for this project. Budgets are in .claude/agent-budget.yaml.

# A lane is a named, configured agent: belay run --agent LANE "the task"
lanes:
  claude:
    agent: claude
    # model: sonnet
    # The lanes that take its jobs while it fails or its quota is spent:
    # fallback: [codex]
    # Another lane to consult, read-only, when retries run out:
    # peer: claude
    # Hide a stray key, so that your login is used and nothing is billed to the key:
    # unset_env: [ANTHROPIC_API_KEY]
    # budget: { token_budget_per_task: 200000 }

  # Any program can be a lane. It gets the brief on stdin, and {prompt} is replaced by the task.
  # mine:
  #   agent: command
  #   command: [./scripts/agent.sh, "{prompt}"]

# A job is done only when these pass. A failure goes back to the agent, twice at most.
${checks.length > 0 ? stringify({ checks }).trimEnd() : CHECKS_EXAMPLE}

# Jobs may read and run these, but not change them.
# protect: ["test/**"]

# Another lane must approve the diff before a job is done.
# review: { lane: codex, rounds: 2 }

# Anything irreversible waits for approval. \`belay explain COMMAND\` shows why; a rule changes the verdict.
# rules:
#   - { command: "git push origin feature/*", verdict: allow }

# Besides worker, planner and reviewer: belay run --role analyst "the task"
# roles:
#   analyst: { write: ["reports/**"], instructions: "Use only the data you are given." }

# What jobs may reach besides the workspace, the usual registries and their own key. A job's summary says what it lacked.
# sandbox: { hosts: [api.example.com], env: [NPM_TOKEN], write: [~/data] }

# What a job with --worktree needs before it starts.
${Object.keys(worktree).length > 0 ? stringify({ worktree }).trimEnd() : WORKTREE_EXAMPLE}

# \`belay worker\` fires these.
# schedules:
#   nightly: { cron: "0 3 * * *", worktree: true, prompt: "Update the dependencies." }
# Who is told when a job needs you. Agents never see the variables. Try it with: belay notify test
# notify:
#   - slack: \${SLACK_WEBHOOK_URL}
#   - ntfy: https://ntfy.sh/\${NTFY_TOPIC}
#     on: [approval, handoff, trip, finished]
# Where briefs, results and handoffs are written.
# jobs_dir: .belay/jobs
`;
}
