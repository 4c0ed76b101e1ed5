import type { Hold } from "../../core/admission.ts";
import type { AuditEntry } from "../../core/audit/chain.ts";
import type { Budget } from "../../core/budget.ts";
import { SerialQueue } from "../../core/serial-queue.ts";
import type { Spend } from "../../core/spend.ts";
import { clip } from "../../core/text.ts";
import { type JobRecord, limitsRecord, usageRecord } from "../../supervisor/jobs/record.ts";
import type { Repair, Watcher } from "../../supervisor/jobs/watcher.ts";
import { holdLine, meterText } from "./job.ts";
import { QueueView, repairLine } from "./queue.ts";
import { stepLines } from "./steps.ts";
import { err, safe } from "./terminal.ts";

const CLEAR_LINE = "\r\u001b[2K";
const REMEMBERED_CHARS = 200;

/** Steps scroll by. On a terminal, a line of meters stays below them. */
export class LiveView implements Watcher {
  readonly #stream: NodeJS.WriteStream;
  readonly #canRedraw: boolean;
  /** For the jobs that the main one delegates. */
  readonly #others = new QueueView((line) => this.#draw([`    ${line}`]));
  readonly #asides = new SerialQueue();
  #main = "";
  #meters = "";
  #lastOutput = "";
  /** Lines that wait while a question is on the screen. */
  #held: string[] | null = null;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
    this.#canRedraw = stream.isTTY === true && process.env.TERM !== "dumb";
  }

  follow(id: string): void {
    this.#main = id;
  }

  held(id: string, hold: Hold): void {
    if (id !== this.#main) this.#others.held(id, hold);
    else if (hold.on !== "retry") this.#draw([holdLine(id, hold)]);
  }

  left(record: JobRecord): void {
    if (record.id !== this.#main) this.#others.left(record);
  }

  repaired(repair: Repair): void {
    this.#draw([repairLine(repair)]);
  }

  entries(entries: readonly AuditEntry[]): void {
    if (entries[0]?.chain !== this.#main) {
      this.#others.entries(entries);
      return;
    }
    for (const { event } of entries) {
      if (event.type === "output")
        this.#lastOutput = `${this.#lastOutput}\n${event.text}`.trimEnd().slice(-REMEMBERED_CHARS);
    }
    const lines = entries.flatMap((entry) => stepLines(entry, err));
    if (lines.length > 0) this.#draw(lines);
  }

  spend(id: string, spend: Spend, budget: Budget): void {
    if (!this.#canRedraw || id !== this.#main) return;
    this.#meters = meterText({ usage: usageRecord(spend), limits: limitsRecord(budget) });
    this.#draw([]);
  }

  trouble(text: string): void {
    this.#draw([err.yellow(`belay: ${safe(text)}`)]);
  }

  /** Lends the terminal to `talk`, such as a question to the user. Steps are held back until it has finished. */
  aside<T>(talk: () => Promise<T>): Promise<T> {
    return this.#asides.run(async () => {
      this.close();
      const held: string[] = [];
      this.#held = held;
      return talk().finally(() => {
        this.#held = null;
        this.#draw(held);
      });
    });
  }

  close(): void {
    this.#meters = "";
    this.#draw([]);
  }

  /** A plain program's answer is its output, which need not scroll by twice. */
  justShowed(answer: string): boolean {
    return this.#canRedraw && this.#lastOutput.endsWith(answer.slice(-REMEMBERED_CHARS));
  }

  #draw(lines: readonly string[]): void {
    if (this.#held) {
      for (const line of lines) this.#held.push(line);
      return;
    }
    const text = lines.map((line) => `${line}\n`).join("");
    // A meter line that wrapped could not be cleared.
    this.#stream.write(
      this.#canRedraw ? CLEAR_LINE + text + err.dim(clip(this.#meters, (this.#stream.columns || 80) - 1)) : text,
    );
  }
}
