// Finds a launch's processes where their environment, and so the marker variable, cannot be read.
//
// Each launch gets a folder in Belay's home. All that it starts inherits an open descriptor of the marker file there,
// and `lsof` says who holds it. Agents close inherited descriptors when they run a command, so the folder also has
// start-up files that make bash and zsh open the marker file again.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ProcessIdentity } from "../../core/job.ts";
import type { Env } from "../../core/machine.ts";
import { shellQuote } from "../../core/text.ts";
import { readIfPresent, replaceFile } from "../files.ts";
import { MARKER_PREFIX } from "./owned.ts";

/** zsh can name only one digit. Scripts often take 3 to 7 for themselves, and 9 for a lock. */
export const MARKER_DESCRIPTOR = 8;
const LSOF_TIMEOUT_MS = 10_000;

export class LaunchRecord {
  readonly #folder: string;

  private constructor(folder: string) {
    this.#folder = folder;
  }

  /** `env` is the launch's whole environment. Each marker variable in it will find this record. */
  static create(home: string, marker: string, env: Env): LaunchRecord {
    const record = new LaunchRecord(join(home, "launches", marker));
    mkdirSync(record.#folder, { recursive: true, mode: 0o700 });
    const markerNames = Object.keys(env).filter((name) => name.startsWith(MARKER_PREFIX));
    writeFileSync(record.markerFile, markerNames.join("\n"), { mode: 0o600 });
    record.#writeStartupFiles(env);
    return record;
  }

  /** The records of all launches under this marker: an attempt's agent, its checks, and the jobs inside it. */
  static withMarker(home: string, marker: string): LaunchRecord[] {
    const parent = join(home, "launches");
    const names = existsSync(parent) ? readdirSync(parent) : [];
    const records = names.map((name) => new LaunchRecord(join(parent, name)));
    return records.filter(({ markerFile }) =>
      readIfPresent(markerFile)
        ?.split("\n")
        .includes(MARKER_PREFIX + marker),
    );
  }

  get markerFile(): string {
    return join(this.#folder, "marker");
  }

  /** The variables that make shells read the start-up files. */
  shellEnv(env: Env): Env {
    // A top-level bash whose input is a socket, as Node's pipes are, takes itself for a remote shell and skips BASH_ENV.
    const level = Math.max(1, Number(env.SHLVL) || 0);
    return { BASH_ENV: join(this.#folder, "bashenv"), ZDOTDIR: this.#folder, SHLVL: String(level) };
  }

  /** The launch's processes when it was last looked at. They are on disk so that they outlast a crash of Belay. */
  seen(): ProcessIdentity[] {
    return JSON.parse(readIfPresent(join(this.#folder, "seen.json")) || "[]");
  }

  saveSeen(processes: readonly ProcessIdentity[]): void {
    const identities = processes.map(({ pid, started }) => ({ pid, started }));
    replaceFile(join(this.#folder, "seen.json"), JSON.stringify(identities), 0o600);
  }

  remove(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Each opens the marker file, and then does what the shell would have done without Belay. */
  #writeStartupFiles({ BASH_ENV, ZDOTDIR }: Env): void {
    const marker = shellQuote(this.markerFile);
    const openMarker = `[ -e /dev/fd/${MARKER_DESCRIPTOR} ] || [ ! -r ${marker} ] || exec ${MARKER_DESCRIPTOR}<${marker}`;
    const readIfThere = (file: string): string => `if [ -r ${file} ]; then . ${file}; fi`;

    const bash = [openMarker];
    if (BASH_ENV) bash.push(readIfThere(shellQuote(BASH_ENV)));
    const zsh = [
      openMarker,
      ZDOTDIR ? `ZDOTDIR=${shellQuote(ZDOTDIR)}` : "unset ZDOTDIR",
      readIfThere(ZDOTDIR ? shellQuote(join(ZDOTDIR, ".zshenv")) : "~/.zshenv"),
    ];
    writeFileSync(join(this.#folder, "bashenv"), `${bash.join("\n")}\n`, { mode: 0o600 });
    writeFileSync(join(this.#folder, ".zshenv"), `${zsh.join("\n")}\n`, { mode: 0o600 });
  }
}

/** The ids of the processes that hold one of these records' marker files. */
export async function markerHolders(records: readonly LaunchRecord[]): Promise<number[]> {
  const files = records.map(({ markerFile }) => markerFile).filter((file) => existsSync(file));
  if (files.length === 0) return [];
  const { runBriefly } = await import("./run.ts");
  // Only under that number, so that a backup or an indexer which is reading the file is not taken for a holder.
  const argv = ["lsof", "-t", "-a", "-d", String(MARKER_DESCRIPTOR), "--", ...files];
  const ran = await runBriefly(argv, { env: { PATH: "/usr/sbin:/usr/bin" }, timeoutMs: LSOF_TIMEOUT_MS });
  // It exits with 1 if any of the files has no holder, so only its output counts.
  return (ran?.stdout.match(/\d+/g) ?? []).map(Number);
}
