import type { JobRecord } from "../supervisor/jobs/record.ts";
import type { RunControls } from "../supervisor/worker/controls.ts";
import { hasTerminal } from "./ask.ts";
import { EXIT } from "./exit-codes.ts";
import type { JsonOption } from "./options.ts";
import { reportOutcome } from "./outcome.ts";
import { askForDecision } from "./terminal-approver.ts";
import { LiveView } from "./view/live.ts";

const SIGNALS = { SIGINT: "Ctrl-C", SIGTERM: "SIGTERM", SIGHUP: "the closing of its terminal" } as const;

/** The handlers stay to the end: a second Ctrl-C must not kill Belay while it is still stopping the agent. */
export function abortOnSignals(): AbortSignal {
  const cancel = new AbortController();
  for (const [signal, cause] of Object.entries(SIGNALS)) process.on(signal, () => cancel.abort(cause));
  return cancel.signal;
}

/** Shows a job as it runs, cancels it on a signal, then prints its answer and summary and sets the exit code. */
export async function withRunControls(
  { json, wait, queue }: JsonOption & { wait?: boolean; queue?: boolean },
  work: (controls: RunControls) => Promise<JobRecord>,
): Promise<JobRecord> {
  const signal = abortOnSignals();
  const view = new LiveView(process.stderr);
  const ask: RunControls["ask"] = async (request, withdrawn) =>
    hasTerminal() ? view.aside(() => askForDecision(request, withdrawn)) : null;
  // Suspended, Belay would enforce nothing while the agent ran on.
  process.on("SIGTSTP", () =>
    view.trouble("A job cannot be suspended. Ctrl-C cancels it, and `belay resume` carries on."),
  );
  const record = await work({ watcher: view, signal, ask, noWait: wait === false }).finally(() => view.close());

  reportOutcome(record, { json }, process.stdout.isTTY && view.justShowed(record.answer ?? ""));
  if (record.state === "queued" && (queue || !(record.code || record.retry_at || record.needs_person)))
    process.exitCode = EXIT.done;
  return record;
}
