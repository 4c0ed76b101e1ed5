import { useLayoutEffect, useState } from "preact/hooks";
import { post, withQuery } from "../../data/api.ts";
import { useDraft, useFormDraft } from "../../data/drafts.ts";
import { projects, shortName, shownProject, within } from "../../data/projects.ts";
import { href } from "../../data/route.ts";
import type { Job, Lanes, Submitted } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useRead } from "../../data/use-read.ts";
import { Dialog } from "../../parts/dialog.tsx";
import { onSubmit } from "../../parts/forms.tsx";
import { Loaded, Problem } from "../../parts/states.tsx";
import { JobLink } from "../inbox/card.tsx";
import { byUse } from "../lanes/order.ts";

/** A form that was sent, and may or may not have arrived. */
interface Tried {
  key: string;
  project: string;
  /** Each version of the form that was sent under this key. */
  forms: string[];
}

export function NewJobDialog({ onClose }: { onClose(): void }) {
  // The project is part of what was typed: a task must not come back under another.
  const [kept, setChosen] = useDraft<string | null>("new job project", null);
  const chosen = kept !== null && projects.value.includes(kept) ? kept : shownProject();
  const settings = useRead<Lanes>(withQuery("lanes", { project: chosen }));
  return (
    <Dialog title="New job" onClose={onClose}>
      {projects.value.length > 1 && (
        <label class="field">
          Project
          <select value={chosen} onChange={(event) => setChosen(event.currentTarget.value)}>
            {projects.value.map((name) => (
              <option key={name} value={name}>
                {shortName(name)}
              </option>
            ))}
          </select>
        </label>
      )}
      <Loaded read={settings} what="the lanes">
        {(data) => <Form key={data.project} settings={data} keepProject={setChosen} />}
      </Loaded>
    </Dialog>
  );
}

function Form({ settings, keepProject }: { settings: Lanes; keepProject(project: string | null): void }) {
  const { project, lanes, roles, config_problem } = settings;
  const { run, busy, error } = useAction();
  const draft = useFormDraft("new job");
  // The form comes after its dialog has opened.
  useLayoutEffect(() => draft.props.ref.current?.querySelector("textarea")?.focus(), []);
  const [tried, setTried] = useDraft<Tried | null>("new job sent", null);
  const [earlier, setEarlier] = useState<Job | null>(null);

  // If the answer is lost, the same key finds the job that was queued, and a second is not queued unasked.
  const submit = onSubmit(({ worktree, ...fields }) =>
    run(async () => {
      const request = { prompt: "", ...fields, worktree: worktree ? true : undefined };
      const { key, forms } = tried?.project === project ? tried : { key: newKey(), forms: [] };
      const sent = [...new Set([...forms, JSON.stringify(request)])];
      setTried({ key, project, forms: sent });
      const job = await post<Submitted>(within({ project }, "jobs"), { ...request, key });
      setTried(null);
      if (!job.is_new && sent.length > 1) return setEarlier(job);
      draft.forget();
      keepProject(null);
      location.hash = href(`/jobs/${job.id}`);
    }),
  );
  const cancelEarlier = (job: Job) => run(() => post<Job>(within(job, `jobs/${job.id}/cancel`)).then(setEarlier));
  return (
    <form class="stack" {...draft.props} onInputCapture={() => keepProject(project)} onSubmit={submit}>
      <label class="field">
        Task
        <textarea name="prompt" rows={5} required />
      </label>
      <label class="field">
        Title (optional)
        <input type="text" name="title" maxLength={2000} />
      </label>
      <div class="fields">
        <label class="field">
          Lane
          <select name="lane" required>
            {byUse(lanes).map(({ name, agent }) => agent && <option key={name}>{name}</option>)}
          </select>
        </label>
        <label class="field">
          Role
          <select name="role" required>
            {["worker", ...roles.filter((role) => role !== "worker")].map((role) => (
              <option key={role}>{role}</option>
            ))}
          </select>
        </label>
      </div>
      <label class="tick">
        <input type="checkbox" name="worktree" />
        Give it a worktree of its own
      </label>
      {earlier && (
        <p class="note warn" role="alert">
          An earlier version of this form did arrive, as <JobLink job={earlier} />, which is {earlier.state}. This
          version is not queued yet.{" "}
          {["queued", "running", "waiting", "blocked"].includes(earlier.state) && (
            <button type="button" class="link" onClick={() => cancelEarlier(earlier)}>
              Cancel the earlier job
            </button>
          )}
        </p>
      )}
      <Problem text={error ?? config_problem} />
      <footer>
        <button type="submit" class="primary" aria-disabled={busy}>
          {earlier ? "Queue this version" : "Queue the job"}
        </button>
      </footer>
    </form>
  );
}

function newKey(): string {
  return `dashboard-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
}
