import { useState } from "preact/hooks";
import { useDraft } from "../../data/drafts.ts";
import type { Approval } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { Dialog } from "../../parts/dialog.tsx";
import { Problem } from "../../parts/states.tsx";

export interface Always {
  pattern: string;
  every_project: boolean;
}

interface Props {
  approval: Approval;
  approve(always: Always): Promise<void>;
  onClose(): void;
}

export function AlwaysDialog({ approval: { id, action }, approve, onClose }: Props) {
  const [typed, setTyped] = useDraft<{ pattern: string } | null>(`always ${id}`, null);
  const [everyProject, setEveryProject] = useState(false);
  const { run, busy, error } = useAction();
  const { pattern } = typed ?? { pattern: action.command ?? action.paths[0] ?? action.tool };
  const noun = action.kind === "shell" ? "Command" : action.paths.length > 0 ? "Path" : "Tool";
  function submit(event: Event): void {
    event.preventDefault();
    void run(async () => {
      await approve({ pattern: pattern.trim(), every_project: everyProject });
      setTyped(null);
      onClose();
    });
  }
  return (
    <Dialog title="Approve, and always allow" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <label class="field">
          {noun} to allow
          <input
            type="text"
            class="mono"
            required
            data-first
            value={pattern}
            onInput={(event) => setTyped({ pattern: event.currentTarget.value })}
          />
        </label>
        <p class="muted small">
          What matches will run with no question, until you remove the rule. <code>*</code> stands for any text within
          one word.
        </p>
        <label class="tick">
          <input
            type="checkbox"
            checked={everyProject}
            onChange={(event) => setEveryProject(event.currentTarget.checked)}
          />
          In every project
        </label>
        <Problem text={error} />
        <footer>
          <button type="submit" class="primary" aria-disabled={busy}>
            Approve and add the rule
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
