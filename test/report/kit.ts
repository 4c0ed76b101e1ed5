import { readReport } from "../../src/analysis/report/read.ts";
import { makeProject } from "../kit/project.ts";
import { withQueue } from "../kit/queue.ts";
import { MINUTE, supervisorOf } from "../kit/supervisor.ts";

export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const BUSY = "echo 'API Error: 529 Overloaded' >&2; exit 1";
export const DONE = { end: "done" };

/** A plain program that runs its task as a shell script. */
export const shell = (more = {}) => ({ agent: "command", command: ["sh", "-c", "{prompt}"], ...more });
export const NEVER_OPENS = { breakers: { threshold: 1000 } };

const settings = (lanes, more) => ({ sandbox: "off", snapshots: { enabled: false }, lanes, ...more });

/** A project under the real supervisor, whose report is read on the same clock. */
export async function reporting(lanes, { env = {}, more = {}, start = undefined } = {}) {
  const project = withQueue(makeProject({ config: settings(lanes, more), env }));
  const supervisor = await supervisorOf(project, start);
  const { store, clock } = supervisor.rt;
  return {
    ...supervisor,
    project,
    configure: (changed) => project.write("belay.yaml", settings(changed, more)),
    /** One job for each script, a minute apart. */
    async runAll(lane, scripts, flags = {}) {
      for (const script of scripts) {
        await supervisor.run(lane, script, { title: "Task", ...flags });
        supervisor.advance(MINUTE);
      }
    },
    async report({ since = DAY, against = null, from = store } = {}) {
      const period = { fromMs: clock.nowMs() - since, toMs: clock.nowMs() };
      const report = await readReport(from, { project: project.dir, period, against });
      return { ...report, of: Object.fromEntries(report.lanes.map((each) => [each.lane, each])) };
    },
  };
}

export const times = (count, script) => Array(count).fill(script);
