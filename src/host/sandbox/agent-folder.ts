// Shows an agent CLI a private folder in place of its own, such as ~/.claude. The person's settings are in it, read-only,
// and only conversations and logins reach the real folder. So a job cannot leave a setting behind for a later run.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { AgentFolder } from "../../core/sandbox/agent-needs.ts";
import type { Mount } from "../../core/sandbox/mounts.ts";
import { entriesOf, makePrivateFolder, PRIVATE_FILE, readPlainFile, replaceFile } from "../files.ts";
import { realPath } from "../real-path.ts";

const SYNC_MS = 200;
const MAX_LOGIN_BYTES = 1024 * 1024;

export class PrivateAgentFolder {
  readonly mounts: Mount[];
  /** The paths at which the CLI finds a copy that it may change. */
  readonly copies: string[];
  readonly #real: string;
  readonly #copy: string;
  /** Each login as it was when both sides last agreed. */
  readonly #logins: Map<string, string | null>;
  readonly #isRefresh: AgentFolder["isRefresh"];
  readonly #timer: NodeJS.Timeout;

  /** `folder` is Belay's, and is not there yet. */
  constructor({ path, lasting, logins, copied = [], settings, ownState, isRefresh }: AgentFolder, folder: string) {
    this.#isRefresh = isRefresh;
    this.#real = realPath(path);
    this.#copy = join(folder, "home");
    const inReal = (name: string): string => join(this.#real, name);
    for (const each of [this.#copy, ...lasting.map(inReal)]) makePrivateFolder(each);
    const isShown = (name: string): boolean =>
      ![...lasting, ...logins, ...copied].includes(name) && !ownState.test(name) && existsSync(inReal(name));
    const shown = entriesOf(this.#real)
      .map(({ name }) => name)
      .filter(isShown);
    const absent = Object.entries(settings).filter(([name]) => !shown.includes(name));
    // Without these, a write to a missing settings file would seem to succeed.
    for (const [name, text] of absent) {
      if (text === null) makePrivateFolder(join(folder, name));
      else replaceFile(join(folder, name), text, PRIVATE_FILE);
    }
    const linked = (name: string): { source?: string } =>
      realPath(inReal(name)) === inReal(name) ? {} : { source: realPath(inReal(name)) };
    this.mounts = [
      { path: this.#real, kind: "write", source: this.#copy },
      ...lasting.map((name): Mount => ({ path: inReal(name), kind: "write", ...linked(name) })),
      ...shown.map((name): Mount => ({ path: inReal(name), kind: "read", ...linked(name) })),
      ...absent.map(([name]): Mount => ({ path: inReal(name), kind: "read", source: join(folder, name) })),
    ];
    this.copies = copied.map(inReal);
    for (const name of copied) {
      const text = readPlainFile(realPath(inReal(name)), MAX_LOGIN_BYTES);
      if (text !== null) replaceFile(join(this.#copy, name), text, PRIVATE_FILE);
    }
    this.#logins = new Map(logins.map((name) => [name, null]));
    this.#syncLogins();
    this.#timer = setInterval(() => this.#syncLogins(), SYNC_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#syncLogins();
    for (const name of this.#logins.keys()) rmSync(join(this.#copy, name), { force: true, recursive: true });
  }

  /** A CLI replaces its login to refresh it, which a mounted file would not allow. The old token may then be void. */
  #syncLogins(): void {
    for (const [name, agreed] of this.#logins) {
      const [real, copy] = [realPath(join(this.#real, name)), join(this.#copy, name)];
      const [outside, inside] = [real, copy].map((file) => readPlainFile(file, MAX_LOGIN_BYTES));
      const [text, target] = outside && outside !== agreed ? [outside, copy] : [inside, real];
      if (!text || text === agreed) continue;
      if (target === real && this.#isRefresh?.(agreed, text) === false) continue;
      try {
        replaceFile(target, text, PRIVATE_FILE);
        this.#logins.set(name, text);
      } catch {
        // The next round tries again.
      }
    }
  }
}
