import type { FileChange } from "../../core/edits.ts";
import type { Job } from "../../core/job.ts";
import { branchStateOf, hasUnlandedWork } from "../../core/landing.ts";
import { type Git, recordsOf } from "../../host/git.ts";
import { Replayer, withTrialReplayer } from "../../host/landing/replay.ts";
import { checkoutOf } from "../../host/worktrees/clone.ts";
import { findJob } from "../../store/jobs.ts";
import type { Runtime } from "../runtime.ts";
import { type Comparison, type Diff, type DiffOptions, diffOf, withoutSecrets } from "../workspace/diff.ts";
import type { SnapshotOwner } from "../workspace/timeline.ts";
import { findCandidates } from "./candidates.ts";
import { branchOfLead, destinationOf } from "./destination.ts";
import { stackUp } from "./stack.ts";

const CHANGES: Record<string, FileChange["change"]> = { A: "added", D: "deleted" };

/**
 * For a finished branch, what landing it would change on the target, with the jobs that it follows. For one that has
 * landed, what that did change. Otherwise, what the snapshots show.
 */
export async function currentDiffOf(
  rt: Runtime,
  owner: SnapshotOwner,
  options: DiffOptions,
  lead?: Job,
): Promise<Diff> {
  const job = await rt.store.read((tx) => findJob(tx, owner));
  const worktree = job?.status.state === "done" && job.host === rt.host ? job.worktree : null;
  if (!job || !worktree) return diffOf(rt, owner, options);
  const between = async (git: Git, from: string, to: string): Promise<Diff> =>
    withoutSecrets(rt, owner, await compare(git, from, to), options);
  const repository = { gitFolder: worktree.gitFolder, checkout: checkoutOf(worktree) };
  const landing = worktree.landings?.at(-1);
  if (landing && branchStateOf(worktree) === "landed")
    return between(new Replayer(repository, rt.env).git, landing.before, landing.after);
  const isLeads = !lead || (job.ancestors[0] === lead.id && lead.policy.role.write === null);
  if (!hasUnlandedWork(job) || !isLeads) return diffOf(rt, owner, options);

  const into = lead && (await branchOfLead(rt, lead, undefined));
  const { candidates } = await findCandidates(rt, { project: job.project, keys: [job], into, lead });
  const [first, last] = [candidates[0], candidates.at(-1)];
  if (!first || !last) return diffOf(rt, owner, options);
  const destination = await destinationOf(rt, repository, last.into, lead);
  const onto = await destination.tip();
  return withTrialReplayer(repository, rt.env, destination.sandbox, async (replayer) => {
    const { top, leftOut } = await stackUp(replayer, onto, candidates, { squash: true, landed: new Set() });
    if (leftOut.length === 0 && top !== onto) return between(replayer.git, onto, top);
    // It conflicts, or the target has it already, so this is the branch as it stands.
    const base = await replayer.git.run("merge-base", last.change.tip, ...first.change.excluded);
    return between(replayer.git, base, last.change.tip);
  });
}

async function compare(git: Git, from: string, to: string): Promise<Comparison> {
  const fields = recordsOf(await git.raw("diff-tree", "-r", "-z", "--name-status", "--no-renames", from, to));
  const changes = fields.flatMap((status, index): FileChange[] =>
    index % 2 ? [] : [{ path: fields[index + 1] ?? "", change: CHANGES[status] ?? "modified" }],
  );
  const read = async (commit: string, path: string): Promise<string> =>
    (await git.maybe("cat-file", "blob", `${commit}:${path}`)) ?? "";
  return {
    changes,
    uncovered: [],
    async texts(isWanted) {
      const texts = [];
      for (const { path } of changes.filter((each) => isWanted(each.path)))
        texts.push({ path, before: await read(from, path), after: await read(to, path) });
      return texts;
    },
    patch(_, leftOut) {
      const excluded = [...leftOut].map((path) => `:(top,exclude,literal)${path}`);
      return git.raw(
        "--no-literal-pathspecs",
        "diff-tree",
        "-r",
        "-p",
        "--binary",
        "--find-renames",
        from,
        to,
        "--",
        ...excluded,
      );
    },
  };
}
