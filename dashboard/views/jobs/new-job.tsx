import { useState } from "preact/hooks";
import { post } from "../../data/api.ts";
import { href } from "../../data/route.ts";
import type { Job, Lanes } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import type { Read } from "../../data/use-read.ts";
import { Dialog } from "../../parts/dialog.tsx";
import { onSubmit } from "../../parts/forms.tsx";
import { Loaded, Problem } from "../../parts/states.tsx";
import { byUse } from "../lanes/order.ts";

export function NewJobDialog({ settings, onClose }: { settings: Read<Lanes>; onClose(): void }) {
  const { run, busy, error } = useAction();
  // If the answer is lost, sending the form again finds the same job instead of queueing a second.
  const [key] = useState(() => `dashboard-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`);
  const submit = onSubmit(({ worktree, ...fields }) =>
    run(async () => {
      const job = await post<Job>("jobs", { prompt: "", ...fields, key, worktree: worktree ? true : undefined });
      location.hash = href(`/jobs/${job.id}`);
    }),
  );
  return (
    <Dialog title="New job" onClose={onClose}>
      <Loaded read={settings} what="the lanes">
        {({ lanes, roles, config_problem }) => (
          <form class="stack" onSubmit={submit}>
            <label class="field">
              Task
              <textarea name="prompt" rows={5} required data-first />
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
                <select name="role">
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
            <Problem text={error ?? config_problem} />
            <footer>
              <button type="submit" class="primary" aria-disabled={busy}>
                Queue the job
              </button>
            </footer>
          </form>
        )}
      </Loaded>
    </Dialog>
  );
}
