import { useState } from "preact/hooks";
import { cautionsOn } from "../../../src/core/branch-overview.ts";
import { listOf, plural } from "../../../src/core/text.ts";
import { post } from "../../data/api.ts";
import { within } from "../../data/projects.ts";
import type { Branch, Discard } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useReader } from "../../data/use-read.ts";
import { Dialog } from "../../parts/dialog.tsx";
import { onSubmit } from "../../parts/forms.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Act, APPROVER } from "../../parts/rights.tsx";
import { Loaded, Problem } from "../../parts/states.tsx";
import { Exact, Fact, Prose, Words } from "../../parts/text.tsx";
import { unsentComments } from "../diff/comments.ts";
import { commitAsRead } from "./read-commits.ts";

/** What a person has pressed. It holds the branches as they were at that moment, and only those are acted on. */
export type Asked =
  { type: "land" | "pull_request"; branches: readonly Branch[] } | { type: "discard"; branch: Branch };

interface ButtonProps {
  branch: Branch;
  /** All that are listed, for those that it follows. */
  all: readonly Branch[];
  off: boolean;
  ask(asked: Asked): void;
}

export function BranchButtons({ branch, all, off, ask }: ButtonProps) {
  const earlier = all.filter(({ project, id }) => project === branch.project && branch.after.includes(id));
  const branches = [...earlier, branch];
  return (
    <div class="row branch-buttons">
      <Act need={APPROVER} off={off} onPress={() => ask({ type: "discard", branch })}>
        Discard
      </Act>
      <Act need={APPROVER} off={off} onPress={() => ask({ type: "pull_request", branches })}>
        {branch.pull_request ? "Update the pull request" : "Open a pull request"}
      </Act>
      <Act need={APPROVER} off={off} class="primary" onPress={() => ask({ type: "land", branches })}>
        Land
      </Act>
    </div>
  );
}

export function ActionDialog({ asked, onClose }: { asked: Asked; onClose(): void }) {
  if (asked.type === "discard") return <DiscardDialog branch={asked.branch} onClose={onClose} />;
  return <LandDialog branches={asked.branches} isPullRequest={asked.type === "pull_request"} onClose={onClose} />;
}

function LandDialog({
  branches,
  isPullRequest,
  onClose,
}: {
  branches: readonly Branch[];
  isPullRequest: boolean;
  onClose(): void;
}) {
  const { run, busy, error } = useAction();
  const submit = onSubmit(({ squash, resolve }) =>
    run(async () => {
      for (const project of new Set(branches.map((each) => each.project))) {
        const own = branches
          .filter((each) => each.project === project)
          .map((each) => ({ id: each.id, commit: commitAsRead(each) }));
        const options = { squash: Boolean(squash), resolve: Boolean(resolve), pull_request: isPullRequest };
        await post(within({ project }, "landings"), { branches: own, ...options });
      }
      onClose();
      scrollTo(0, 0);
    }),
  );
  const count = branches.length === 1 ? "this branch" : `${branches.length} branches`;
  return (
    <Dialog title={isPullRequest ? `Push ${count} for review?` : `Land ${count}?`} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <ul class="bullets scrolls">
          {branches.map((branch) => (
            <li key={branch.id}>
              <Words text={branch.title} />{" "}
              <span class="muted small">
                <ProjectName name={branch.project} /> into <Exact text={branch.into} />
              </span>
              <p class="warn toned small">
                <Prose text={[...remindersOn(branch), ...cautionsOn(branch)].join(" ")} />
              </p>
            </li>
          ))}
        </ul>
        {isPullRequest ? (
          <p>Each is pushed to your remote, and gets a pull request with its task, answer and checks.</p>
        ) : (
          <>
            <p>The target moves only once the checks pass on the combined work. What conflicts or fails is left out.</p>
            <label class="tick">
              <input type="checkbox" name="squash" />
              Make one commit of each job
            </label>
            <label class="tick">
              <input type="checkbox" name="resolve" />
              Send what conflicts or fails back to its agent, and land it if it then passes
            </label>
          </>
        )}
        <Problem text={error} />
        <footer>
          <button type="submit" class="primary" aria-disabled={busy} data-first>
            {isPullRequest ? "Push" : "Land"} {count}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function remindersOn(branch: Branch): string[] {
  const unsent = unsentComments(branch).filter(({ text }) => text.trim()).length;
  return [
    commitAsRead(branch) !== branch.commit && "It has changed since you read its diff, and will be left out.",
    unsent > 0 && `You have not sent ${plural(unsent, "comment")} on it.`,
  ].filter((each) => typeof each === "string");
}

function DiscardDialog({ branch, onClose }: { branch: Branch; onClose(): void }) {
  const path = within(branch, `jobs/${branch.id}/discard`);
  // Not live: what is confirmed must be what was read.
  const preview = useReader(path, () => post<Discard>(path), false);
  const [done, setDone] = useState<Discard | null>(null);
  const { run, busy, error } = useAction();
  const off = busy || preview.busy || !preview.data;
  const discard = () =>
    post<Discard>(path, { confirm: preview.data?.digest }).then(setDone, (thrown) => {
      preview.again();
      throw thrown;
    });
  return (
    <Dialog title={done ? "Discarded" : "Discard this branch?"} onClose={onClose}>
      <p>
        <Words text={branch.title} />
      </p>
      {done ? (
        <p role="status">
          <Prose text={`To get its work back: \`git branch job-${done.id} ${done.kept_as}\``} />
        </p>
      ) : (
        <Loaded read={preview} what="the preview">
          {(plan) => <DiscardPlan plan={plan} />}
        </Loaded>
      )}
      <Problem text={error} />
      <footer>
        {/* One element in both states, so that it keeps the focus. */}
        <button
          type="button"
          class={done ? "primary" : "danger"}
          aria-disabled={!done && off}
          onClick={() => (done ? onClose() : off || run(discard))}
        >
          {done ? "Done" : busy ? "Discarding…" : "Discard the branch"}
        </button>
      </footer>
    </Dialog>
  );
}

function DiscardPlan({
  plan: { path, branch, commits, uncommitted, other_files, saved_in, kept_as },
}: {
  plan: Discard;
}) {
  const facts = [
    ["Removes", `${path}, and the branch ${branch}`],
    [plural(commits.length, "commit"), listOf(commits, 10)],
    ["Uncommitted", listOf(uncommitted, 10)],
    ["Copied", other_files.length > 0 ? `${listOf(other_files, 10)}, to ${saved_in}` : ""],
    ["Kept", `as ${kept_as}, for as long as snapshots are`],
  ] as const;
  return (
    <dl class="facts small">
      {facts.map(
        ([name, text]) =>
          text && (
            <Fact key={name} name={name}>
              <Exact text={text} />
            </Fact>
          ),
      )}
    </dl>
  );
}
