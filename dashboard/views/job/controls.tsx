import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import { useDraft } from "../../data/drafts.ts";
import { within } from "../../data/projects.ts";
import type { Job, JobState } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Dialog } from "../../parts/dialog.tsx";
import { onSubmit } from "../../parts/forms.tsx";
import { ALL_METERS, amountsOf, MoreBudget, type Typed } from "../../parts/more-budget.tsx";
import { Act, APPROVER, SUBMITTER } from "../../parts/rights.tsx";
import { Problem } from "../../parts/states.tsx";
import { RollbackDialog } from "./rollback.tsx";

const CANCELLABLE: JobState[] = ["queued", "running", "waiting", "blocked"];
const RESUMABLE: JobState[] = ["waiting", "blocked", "failed", "dropped", "cancelled"];

interface Props {
  job: Job;
  onClose(): void;
}

/** All three are always there, so that none takes another's place when the state changes. */
export function Controls({ job }: { job: Job }) {
  const [open, setOpen] = useState<"resume" | "rollback" | "cancel" | null>(null);
  const props = { job, onClose: () => setOpen(null) };
  const when = (possible: boolean) => ({
    off: !possible,
    title: possible ? undefined : `Not while it is ${job.state}`,
  });
  return (
    <div class="row controls">
      <Act need={APPROVER} {...when(RESUMABLE.includes(job.state))} onPress={() => setOpen("resume")}>
        Resume
      </Act>
      <Act
        need={APPROVER}
        {...when(job.state !== "running" && job.state !== "queued")}
        onPress={() => setOpen("rollback")}
      >
        Roll back
      </Act>
      <Act need={SUBMITTER} {...when(CANCELLABLE.includes(job.state))} onPress={() => setOpen("cancel")}>
        Cancel
      </Act>
      {open === "resume" && <ResumeDialog {...props} />}
      {open === "rollback" && <RollbackDialog {...props} />}
      {open === "cancel" && <CancelDialog {...props} />}
    </div>
  );
}

function CancelDialog({ job, onClose }: Props) {
  const { run, busy, error } = useAction();
  const cancel = () => run(() => post(within(job, `jobs/${job.id}/cancel`)).then(onClose));
  return (
    <Dialog title="Cancel this job?" onClose={onClose}>
      <p>Its agent and its children are stopped. Its changes stay, and you can roll them back or resume it later.</p>
      <Problem text={error} />
      <footer>
        <button type="button" onClick={onClose} data-first>
          Keep it
        </button>
        <button type="button" class="danger" aria-disabled={busy} onClick={cancel}>
          Cancel the job
        </button>
      </footer>
    </Dialog>
  );
}

function ResumeDialog({ job, onClose }: Props) {
  const { run, busy, error } = useAction();
  // The job as it was when the person decided to resume it.
  const [seen] = useState(job.updated_at);
  const [words, setWords] = useDraft(`words ${job.id}`, "");
  const [more, setMore] = useDraft<Typed | null>(`more ${job.id}`, null);
  const submit = onSubmit(() =>
    run(async () => {
      await post(within(job, `jobs/${job.id}/resume`), {
        message: words.trim() || undefined,
        seen,
        ...amountsOf(more ?? {}),
      });
      setWords("");
      setMore(null);
      onClose();
    }),
  );
  return (
    <Dialog title="Resume this job" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <label class="field">
          Message to the agent (optional)
          <textarea rows={3} data-first value={words} onInput={(event) => setWords(event.currentTarget.value)} />
        </label>
        <MoreBudget meters={ALL_METERS} typed={more ?? {}} onChange={setMore} />
        <Problem text={error} />
        <footer>
          <button type="submit" class="primary" aria-disabled={busy}>
            Resume the job
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
