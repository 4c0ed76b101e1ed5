import { withQueue } from "./queue.ts";
import { repositoryProject } from "./repository.ts";

/** Fails if any two files say that they may not be together, or one says that it is broken. It counts its runs. */
export const CHECK = 'echo >> "$TMPDIR/runs"; ! test -e broken && ! { test -e left && test -e right; }';

/** A repository whose finished jobs have branches to land. */
export function landingProject({ config = {}, ...more } = {}) {
  const project = withQueue(repositoryProject({ ...more, config: { checks: [CHECK], ...config } }));
  const land = (...args) => project.belay(["land", "--json", ...args]);
  return {
    ...project,
    land,
    /** A plain program makes the branch. The later scripts are for its follow-ups. */
    async branch(script, ...flags) {
      const [work, mend = "true"] = [script].flat();
      const program = ["sh", "-ec", `if grep -q "a message fro[m]"; then ${mend}; else ${work}; fi`];
      const { json } = await project.belay([
        "run",
        "--worktree",
        "--json",
        "--title",
        work,
        ...flags,
        "--",
        ...program,
      ]);
      return json.id;
    },
    outcomes: async (...args) =>
      Object.fromEntries((await land(...args)).json.results.map(({ id, outcome }) => [id, outcome])),
    /** The files of a branch, without belay.yaml. */
    tree: (ref = "main") => project.sh(`git ls-tree -r --name-only ${ref} | grep -v belay.yaml | xargs`),
    /** How often the check has run since the last call. */
    runs: () => Number(project.sh('touch "$TMPDIR/runs"; wc -l < "$TMPDIR/runs"; rm "$TMPDIR/runs"')),
  };
}
