import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { BelayError } from "../core/errors.ts";
import type { ProcessIdentity, TmuxSession } from "../core/job.ts";
import type { Env } from "../core/machine.ts";
import { oneLine } from "../core/text.ts";
import { type Ran, runBriefly } from "./processes/run.ts";
import { identify, lineageOf, type ProcessInfo, systemTable } from "./processes/table.ts";

const FIELDS = [
  "pane_id",
  "pane_pid",
  "pane_dead",
  "pane_in_mode",
  "synchronize-panes",
  "window_active",
  "pane_active",
];

export interface Pane {
  id: string;
  /** The process that tmux started in it. */
  root: ProcessIdentity | null;
  /** The processes that read its keys, outermost first. */
  foreground: ProcessInfo[];
  /** Keys would go to tmux's copy mode, or to other panes as well. */
  diverted: boolean;
  folder: string;
}

/** One session, by its exact name. Text reaches tmux on stdin, where a `;` or a `#` means nothing. */
export class Tmux {
  readonly #session: TmuxSession;
  readonly #env: Env;

  constructor(session: TmuxSession, env: Env) {
    this.#session = session;
    this.#env = env;
  }

  /** The active one first. Null if there is no such session. */
  async panes(): Promise<Pane[] | null> {
    // By name, tmux would settle for `worker-10` when asked for `worker-1`.
    const format = [...FIELDS, "session_name", "pane_current_path"].map((field) => `#{${field}}`).join("\t");
    const ran = await this.#exec(["list-panes", "-a", "-F", format]);
    const rows = ran.stdout
      .split("\n")
      .map((line) => line.split("\t"))
      .filter((row) => row[FIELDS.length] === this.#session.name);
    if (rows.length === 0) return null;
    const processes = await systemTable.list();
    const activity = (row: string[]): number => Number(row[5]) * 2 + Number(row[6]);
    return rows
      .sort((a, b) => activity(b) - activity(a))
      .map(([id = "", pid, dead, inMode, synchronised, , , , ...folder]) => {
        const depthOf = ({ pid: own }: ProcessInfo): number =>
          lineageOf(processes, own).findIndex((each) => each.pid === Number(pid));
        const foreground = dead === "1" ? [] : processes.filter((each) => each.inForeground && depthOf(each) >= 0);
        return {
          id,
          root: identify(systemTable, Number(pid)),
          foreground: foreground.sort((a, b) => depthOf(a) - depthOf(b)),
          diverted: inMode === "1" || synchronised === "1",
          folder: folder.join("\t"),
        };
      });
  }

  /** With its colours. Empty if the pane has gone. */
  async screen(pane: string): Promise<string> {
    return (await this.#exec(["capture-pane", "-p", "-e", "-t", pane])).stdout;
  }

  /** As one paste, or as typed. No control character gets through, so the text cannot end the paste or press a key. */
  async enterText(pane: string, text: string, how: "paste" | "type"): Promise<void> {
    const buffer = `belay-${randomBytes(6).toString("hex")}`;
    const plain = text.replace(/\r\n?/g, "\n").replace(/(?![\n\t])\p{Cc}/gu, "\ufffd");
    const paste = ["paste-buffer", "-d", "-r", ...(how === "paste" ? ["-p"] : []), "-b", buffer, "-t", pane];
    await this.#run(["load-buffer", "-b", buffer, "-", ";", ...paste], plain);
  }

  async pressEnter(pane: string): Promise<void> {
    await this.#run(["send-keys", "-t", pane, "Enter"]);
  }

  /** Starts the session on a script, which keeps keys out of any command line. */
  async start(script: string): Promise<void> {
    mkdirSync(dirname(this.#session.socket), { recursive: true, mode: 0o700 });
    await this.#run(["new-session", "-d", "-s", this.#session.name, "-x", "160", "-y", "48", "/bin/sh", script]);
  }

  async #run(args: readonly string[], input?: string): Promise<void> {
    const { ok, stderr } = await this.#exec(args, input);
    if (!ok)
      throw new BelayError("tmux_failed", `tmux failed on session ${this.#session.name}: ${oneLine(stderr, 200)}.`);
  }

  async #exec(args: readonly string[], input?: string): Promise<Ran> {
    // Without `-u`, tmux writes `_` for a tab, and for all that is not ASCII, unless the locale says UTF-8.
    const ran = await runBriefly(["tmux", "-u", "-S", this.#session.socket, ...args], { env: this.#env, input });
    if (ran) return ran;
    throw new BelayError("refused", "tmux is not installed. Install it, or leave out --agent-session.");
  }
}
