import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../core/machine.ts";
import { makePrivateFolder, PRIVATE_FILE, readIfPresent, replaceFile } from "./files.ts";
import { homeOf } from "./home.ts";
import type { Endpoint } from "./loopback.ts";
import { identify, systemTable } from "./processes/table.ts";
import { belayFolder } from "./self.ts";

/**
 * The file in which the supervisor of an agent started by hand tells that agent's hooks where it listens.
 * scripts/relay.sh reads it too. It is one line: the port, the token, the proof, and the folder of the Belay that runs.
 */
export class SupervisorAddress {
  readonly #folder: string;
  readonly #file: string;

  /** `agent` is the CLI's name, and `pid` its process. */
  constructor(env: Env, agent: string, pid: number) {
    this.#folder = join(homeOf(env), "agents", "supervisors");
    this.#file = join(this.#folder, `${agent}-${pid}`);
  }

  /** Whoever holds a lock on this file is the agent's one supervisor. */
  prepareLockFile(): string {
    makePrivateFolder(this.#folder);
    return `${this.#file}.lock`;
  }

  read(): Endpoint | null {
    const [port, token, proof] = readIfPresent(this.#file)?.split(" ") ?? [];
    return token && proof ? { url: `http://127.0.0.1:${port}`, token, proof } : null;
  }

  write({ url, token, proof }: Endpoint): void {
    replaceFile(this.#file, `${new URL(url).port} ${token} ${proof} ${belayFolder()}\n`, PRIVATE_FILE);
  }

  remove(): void {
    rmSync(this.#file, { force: true });
  }

  /** Removes the files of every agent that has ended, also those of supervisors that were killed. */
  removeEnded(): void {
    for (const name of readdirSync(this.#folder)) {
      const pid = Number(/-(\d+)/.exec(name)?.[1]);
      if (!identify(systemTable, pid)) rmSync(join(this.#folder, name), { force: true });
    }
  }
}
