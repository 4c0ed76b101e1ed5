import { sha256 } from "../../core/digest.ts";
import { BelayError, messageOf } from "../../core/errors.ts";
import type { JobKey } from "../../core/job.ts";
import { isReadyToLand } from "../../core/landing.ts";
import { gitIn } from "../../host/git.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { statAt } from "../../host/worktrees/names.ts";
import { projectsWithWorktrees } from "../../store/activity.ts";
import { jobsWithWorktree } from "../../store/jobs.ts";
import { titlesOf } from "../../store/search.ts";
import { configOf } from "../../supervisor/config.ts";
import { type Discarded, discardJobs } from "../../supervisor/landing/discard.ts";
import { landJobs } from "../../supervisor/landing/land.ts";
import { listBranches } from "../../supervisor/landing/overview.ts";
import { openPullRequests } from "../../supervisor/landing/pull-request.ts";
import type { Runtime } from "../../supervisor/runtime.ts";
import { untilSettled } from "../../supervisor/service/job-service.ts";
import type { Landings } from "../landings.ts";
import { type Route, route } from "../route.ts";
import { keyOf, projectOf } from "../scope.ts";
import { rootOf } from "../settings.ts";
import * as shapes from "../shapes.ts";

export function reviewRoutes(landings: Landings): Route[] {
  // Listing tries each branch on its target, so a list is kept until a job or a branch of its project changes.
  const lists = new Map<string, { mark: string; branches: Promise<shapes.Branch[]> }>();

  async function branchesOf(rt: Runtime, project: string): Promise<shapes.Branch[]> {
    const mark = await branchMark(rt, project);
    if (mark === null) return [];
    const last = lists.get(project);
    const branches = last?.mark === mark ? last.branches : listBranches(rt, project, {});
    lists.set(project, { mark, branches });
    branches.catch(() => lists.delete(project));
    return branches;
  }

  return [
    route({
      method: "get",
      path: "/api/branches",
      summary: "The finished branches, as `belay land` lists them",
      right: "viewer",
      gives: shapes.branches,
      async handle({ rt, projects }) {
        const names = projects.filter(({ isHere }) => isHere).map(({ name }) => name);
        const found: shapes.Branches = { branches: [], problems: [] };
        for (const project of (await rt.store.read((tx) => projectsWithWorktrees(tx, names))).sort()) {
          await branchesOf(rt, project).then(
            (branches) => found.branches.push(...branches),
            (error) => found.problems.push({ project, message: messageOf(error) }),
          );
        }
        return found;
      },
    }),
    route({
      method: "get",
      path: "/api/landings",
      summary: "The latest landings that were asked of this server",
      right: "viewer",
      gives: shapes.landings,
      handle: async ({ projects }) => ({ landings: landings.of(projects.map(({ name }) => name)) }),
    }),
    route({
      method: "post",
      path: "/api/landings",
      summary: "Begin to land branches of one project, or to open their pull requests",
      right: "approver",
      body: shapes.landingRequest,
      gives: shapes.landing,
      async handle(call) {
        const { rt, body } = call;
        const keys: JobKey[] = [];
        for (const { id } of body.branches) keys.push(await keyOf(call, id));
        const project = projectOf(call, keys[0] as JobKey);
        if (keys.some((key) => key.project !== project.name))
          throw new BelayError("bad_input", "These branches are of several projects. Ask for one landing in each.");
        const config = configOf(rootOf(project), rt.env);
        const seen = Object.fromEntries(keys.map(({ id }, index) => [id, body.branches[index]?.commit ?? ""]));
        const jobs = keys.map(({ id }) => id);
        const titles = await rt.store.read((tx) => titlesOf(tx, project.name, jobs));
        const asked = { project: project.name, jobs, titles, pull_request: body.pull_request };
        return landings.start(rt, asked, (say, signal) => {
          const context = { rt, project: project.name, config, signal, say };
          if (body.pull_request) return openPullRequests(context, { keys, seen });
          const followUp = body.resolve ? { run: (key: JobKey) => untilSettled(rt, key, signal) } : undefined;
          return landJobs(context, { keys, seen, squash: body.squash, followUp });
        });
      },
    }),
    route({
      method: "post",
      path: "/api/jobs/{id}/discard",
      summary: "Preview what discarding a job's branch would remove, or confirm it",
      right: "approver",
      body: shapes.discardRequest,
      gives: shapes.discard,
      async handle(call) {
        const { confirm } = call.body;
        async function isConfirmed([preview]: readonly Discarded[]): Promise<boolean> {
          if (confirm === undefined || confirm === digestOf(preview)) return confirm !== undefined;
          throw new BelayError("refused", "The job's work has changed since the preview, so nothing was discarded.");
        }
        const { applied, jobs } = await discardJobs(call.rt, [await keyOf(call)], isConfirmed, call);
        return { ...(jobs[0] as Discarded), applied, digest: digestOf(jobs[0]) };
      },
    }),
  ];
}

function digestOf(preview: Discarded | undefined): string {
  return sha256(JSON.stringify(preview));
}

/** Null if no branch is ready. */
async function branchMark(rt: Runtime, project: string): Promise<string | null> {
  const jobs = await rt.store.read((tx) => jobsWithWorktree(tx, project));
  const ready = jobs.filter((job) => isReadyToLand(job) && job.host === rt.host);
  if (ready.length === 0) return null;
  const tips: (string | null)[] = [];
  for (const folder of new Set(ready.flatMap(({ worktree }) => worktree?.gitFolder ?? [])))
    tips.push(await gitIn(folder, rt.env, { isGitFolder: true }).maybe("show-ref", "--head", "--heads"));
  // An uncommitted edit holds up the branches that change its file.
  for (const checkout of new Set(ready.flatMap(({ worktree }) => (worktree ? checkoutOf(worktree) : []))))
    tips.push(await gitIn(checkout, rt.env).maybe("status", "--porcelain"));
  // A person may also commit in a job's own folder.
  const edits = ready.map(({ worktree }) => statAt(worktree?.path ?? "", ".git/logs/HEAD")?.mtimeMs);
  return sha256(
    JSON.stringify([tips, edits, jobs.map(({ id, updatedAtMs, worktree }) => [id, updatedAtMs, worktree])]),
  );
}
