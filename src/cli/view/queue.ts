import type { Hold } from "../../core/admission.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { purposeOf } from "../../core/run-mode.ts";
import type { JobRecord } from "../../supervisor/jobs/record.ts";
import type { Repair, Watcher } from "../../supervisor/jobs/watcher.ts";
import { headline, holdLine } from "./job.ts";
import { stepLines } from "./steps.ts";
import { err, plain, safe } from "./terminal.ts";

/** Steps that somebody who watches many jobs still wants to see. */
const NOTEWORTHY: readonly Fact["type"][] = [
  "agent.launched",
  "approval.requested",
  "attempt.ended",
  "job.requeued",
  "notice",
];

/** A line for each turn in the life of a job, for when several run at once. */
export class QueueView implements Watcher {
  readonly #write: (line: string) => void;
  onLeft: (record: JobRecord) => void = () => {};

  constructor(write: (line: string) => void) {
    this.#write = write;
  }

  follow(): void {}

  spend(): void {}

  entries(entries: readonly AuditEntry[]): void {
    for (const entry of entries.filter(({ event }) => NOTEWORTHY.includes(event.type))) {
      const prefix =
        entry.event.type === "agent.launched" && purposeOf(entry.event) === "work" ? "" : `Job ${entry.chain}: `;
      for (const line of stepLines(entry, plain)) this.#write(prefix + line.trim());
    }
  }

  /** Taking turns is what a queue is for, and no news. */
  held(id: string, hold: Hold): void {
    if (!["slot", "share", "host", "turn", "job", "retry"].includes(hold.on)) this.#write(holdLine(id, hold));
  }

  left(record: JobRecord): void {
    this.onLeft(record);
    if (record.state === "queued") return;
    const next = record.next_command ? ` Next: ${record.next_command}` : "";
    this.#write(`${headline(record, err)}${next}`.replaceAll("\n", " "));
  }

  repaired(repair: Repair): void {
    this.#write(repairLine(repair));
  }

  trouble(text: string): void {
    this.#write(err.yellow(`belay: ${safe(text)}`));
  }
}

export function repairLine({ id, stopped_processes: stopped, state }: Repair): string {
  const ended = stopped > 0 ? ` Belay stopped ${stopped} of its processes.` : "";
  const next = {
    queued: "It is back in the queue, and keeps what it has spent.",
    blocked: `It is handed off: belay status ${id}`,
  }[state as string];
  return `Job ${id} had lost its supervisor.${ended} ${next ?? `It is ${state}; \`belay resume ${id}\` carries on.`}`;
}
