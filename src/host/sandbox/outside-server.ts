// Belay's end of outside.cjs. The job can write the folder that they share, so no link in it is followed.
import { closeSync, lstatSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import { objectOf, parseObject, stringOf } from "../../core/json.ts";
import type { Env, Stream } from "../../core/machine.ts";
import { entriesOf, makePrivateFolder, PRIVATE_FILE, readPlainFile, replaceFile } from "../files.ts";

const CLIENT = "outside.cjs";
const POLL_MS = 15;
const MAX_REQUEST_BYTES = 64 * 2 ** 20;
const MAX_OUTPUT_BYTES = 1024 * 2 ** 20;
/** The client touches its request twice a second. Counted in polls, so that a machine's sleep does not count. */
const SILENT_POLLS = 300;
const CANNOT_RUN = 126;

/** All of it comes from inside the sandbox. */
export interface OutsideRequest {
  grant: string;
  argv: readonly string[];
  cwd: string;
  env: Env;
  input: Buffer;
}

export interface Output {
  show(stream: Stream, bytes: Buffer): void;
  /** The client has gone. */
  signal: AbortSignal;
}

/** An exit code, the signal that ended the command, or the word that the client is to run it in the sandbox. */
export type Reply = number | { signal: string } | "inside";

type Handler = (request: OutsideRequest, output: Output) => Promise<Reply>;

interface Running {
  stop: AbortController;
  touchedMs: number | undefined;
  silentPolls: number;
  done: Promise<void>;
}

export class OutsideServer {
  readonly #folder: string;
  readonly #handle: Handler;
  readonly #running = new Map<string, Running>();
  readonly #taken = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(folder: string, handle: Handler) {
    this.#folder = folder;
    this.#handle = handle;
  }

  /** The words that go before the command, inside the sandbox. */
  clientWords(grant: string): string[] {
    makePrivateFolder(this.#folder);
    // It may lie in the workspace.
    replaceFile(join(this.#folder, ".gitignore"), "*\n");
    // An agent's own sandbox may not show the folder in which Belay is installed.
    replaceFile(join(this.#folder, CLIENT), readFileSync(join(__dirname, CLIENT)));
    this.#timer ??= setInterval(() => this.#poll(), POLL_MS).unref();
    return [process.execPath, join(this.#folder, CLIENT), this.#folder, grant];
  }

  /** Stops looking for requests until the next grant, unless a command still runs. */
  rest(): void {
    if (this.#running.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const { stop } of this.#running.values()) stop.abort();
    await Promise.all([...this.#running.values()].map(({ done }) => done));
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #poll(): void {
    for (const { name } of entriesOf(this.#folder)) {
      if (!/^[0-9a-f]{16}\.request$/.test(name) || this.#taken.has(name)) continue;
      this.#taken.add(name);
      const [file, stop] = [join(this.#folder, name), new AbortController()];
      // It fails only if the job has spoiled the folder, or the disk is full. The client then gives up by itself.
      const served = this.#serve(file, stop).catch(() => {});
      const done = served.finally(() => this.#running.delete(file));
      this.#running.set(file, { stop, touchedMs: undefined, silentPolls: 0, done });
    }
    for (const [file, running] of this.#running) {
      const touchedMs = lstatSync(file, { throwIfNoEntry: false })?.mtimeMs;
      running.silentPolls = touchedMs === running.touchedMs ? running.silentPolls + 1 : 0;
      running.touchedMs = touchedMs;
      if (touchedMs === undefined || running.silentPolls > SILENT_POLLS) running.stop.abort();
    }
  }

  async #serve(file: string, stop: AbortController): Promise<void> {
    const reply = openSync(file.replace(/request$/, "reply"), "wx", PRIVATE_FILE);
    const send = (frame: object): void => writeFileSync(reply, `${JSON.stringify(frame)}\n`);
    let shownBytes = 0;
    function show(stream: Stream, bytes: Buffer): void {
      shownBytes += bytes.length;
      try {
        if (shownBytes > MAX_OUTPUT_BYTES) stop.abort();
        else send({ stream, bytes: bytes.toString("base64") });
      } catch {
        // The disk is full. This runs in a stream's listener, where an error would end Belay itself.
        stop.abort();
      }
    }
    try {
      send({ exit: await this.#handle(readRequest(file), { show, signal: stop.signal }) });
    } catch (error) {
      show("stderr", Buffer.from(`belay: ${messageOf(error)}\n`));
      send({ exit: CANNOT_RUN });
    } finally {
      closeSync(reply);
    }
  }
}

function readRequest(file: string): OutsideRequest {
  const request = parseObject(readPlainFile(file, MAX_REQUEST_BYTES) ?? "");
  if (!request) throw new Error("A command outside the sandbox takes up to 48 MB of input. Give it a file instead.");
  const variables = Object.entries(objectOf(request.env)).map(([name, value]) => [name, stringOf(value)]);
  return {
    grant: String(request.grant),
    argv: [request.argv].flat().map(String),
    cwd: String(request.cwd),
    env: Object.fromEntries(variables),
    input: Buffer.from(stringOf(request.input) ?? "", "base64"),
  };
}
