import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import type { Job, JobState } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Dialog } from "../../parts/dialog.tsx";
import { onSubmit } from "../../parts/forms.tsx";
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
  const cancel = () => run(() => post(`jobs/${job.id}/cancel`).then(onClose));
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
  const submit = onSubmit(({ message, tokens, minutes, dollars }) => {
    const amount = (text: string | undefined, unit = 1) => Number(text) * unit || undefined;
    const more = { tokens: amount(tokens), time_s: amount(minutes, 60), cost_usd: amount(dollars) };
    return run(() => post(`jobs/${job.id}/resume`, { message, seen, ...more }).then(onClose));
  });
  return (
    <Dialog title="Resume this job" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <label class="field">
          Message to the agent (optional)
          <textarea name="message" rows={3} data-first />
        </label>
        <div class="fields">
          <label class="field">
            More tokens
            <input type="number" name="tokens" min={0} step={1} />
          </label>
          <label class="field">
            More minutes
            <input type="number" name="minutes" min={0} step="any" />
          </label>
          <label class="field">
            More dollars
            <input type="number" name="dollars" min={0} step="any" />
          </label>
        </div>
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
