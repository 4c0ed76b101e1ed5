// The namespaces that all the sandboxes of one attempt start in. They hold the job's loopback and its layers over
// caches. No process keeps them alive: Belay holds them open as files.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { close, openSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { BelayError } from "../../core/errors.ts";
import type { Env } from "../../core/machine.ts";
import { runBriefly } from "../processes/run.ts";
import { isRoot, programPath } from "./bubblewrap.ts";

/**
 * Each argument is a folder with `lower`, `upper`, `work` and `merged` in it. It prints the number of each that it could
 * mount, and then its process id. Since the mounts are shared, a later one reaches the sandboxes that already run.
 * Without `volatile`, unmounting would flush the whole disk.
 */
const SET_UP = `mount -n --make-rshared / || exit
n=0
for folder do
  (cd "$folder" && mount -n -t overlay overlay -o userxattr,volatile,index=off,lowerdir=lower,upperdir=upper,workdir=work merged 2>/dev/null && echo "layer $n") &
  n=$((n + 1))
done
wait
echo "pid $$"
read -r _`;

const RELAY_SCRIPT = "listen.cjs";

export function outerWords(hasOwnNetwork: boolean, env: Env): string[] {
  const asRoot = isRoot() ? [] : ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"];
  const network = hasOwnNetwork ? ["--unshare-net"] : [];
  return [programPath("bwrap", env), "--dev-bind", "/", "/", "--die-with-parent", ...asRoot, ...network, "--"];
}

export class Namespaces {
  /** Says for each layer whether the kernel could mount it. */
  readonly layered: readonly boolean[];
  readonly #env: Env;
  readonly #descriptors: ReadonlyMap<string, number>;

  private constructor(descriptors: ReadonlyMap<string, number>, layered: readonly boolean[], env: Env) {
    this.#descriptors = descriptors;
    this.layered = layered;
    this.#env = env;
  }

  static async create(hasOwnNetwork: boolean, layers: readonly string[], env: Env): Promise<Namespaces> {
    const [program = "", ...args] = [...outerWords(hasOwnNetwork, env), "/bin/sh", "-c", SET_UP, "sh", ...layers];
    // In a session of its own, so that a Ctrl-C at the terminal does not reach it.
    const child = spawn(program, args, { env: { PATH: env.PATH }, cwd: "/", detached: true });
    const complaint = text(child.stderr);
    await once(child, "spawn");
    const layered = layers.map(() => false);
    try {
      for await (const line of createInterface({ input: child.stdout })) {
        const [word, number] = line.split(" ");
        if (word === "layer") layered[Number(number)] = true;
        if (word !== "pid") continue;
        const kinds = [...(isRoot() ? [] : ["user"]), "mnt", ...(hasOwnNetwork ? ["net"] : [])];
        const descriptors = kinds.map((kind) => [kind, openSync(`/proc/${number}/ns/${kind}`, "r")] as const);
        return new Namespaces(new Map(descriptors), layered, env);
      }
    } finally {
      child.stdin.on("error", () => {}).end();
    }
    throw failure(await complaint);
  }

  /** The words that go before a command, to run it in here as root. */
  get words(): string[] {
    const options = [...this.#descriptors].map(
      ([kind, descriptor]) => `--${kind === "mnt" ? "mount" : kind}=/proc/${process.pid}/fd/${descriptor}`,
    );
    return [programPath("nsenter", this.#env), ...options, "--preserve-credentials", "--"];
  }

  /**
   * Listens on the job's loopback, and gives the servers to this process. A port that the job uses itself is left out.
   * With `unlessStarting`, so is every port while the job listens on none of its own: its server may be about to.
   */
  async listen(ports: readonly number[], unlessStarting?: { ours: readonly number[] }): Promise<[number, Server][]> {
    const request = JSON.stringify({ ports, ...unlessStarting });
    const [program = "", ...args] = [...this.words, process.execPath, join(__dirname, RELAY_SCRIPT), request];
    const child = spawn(program, args, { env: {}, detached: true, stdio: ["ignore", "ignore", "pipe", "ipc"] });
    const complaint = child.stderr && text(child.stderr);
    const servers = await serversFrom(child);
    if (!servers) throw failure((await complaint) ?? "");
    return servers;
  }

  /** Shows a file at `target`, writable, in the sandboxes that run now. */
  async bind(file: string, target: string): Promise<void> {
    const ran = await runBriefly([...this.words, "mount", "-n", "--bind", file, target], {
      env: { PATH: this.#env.PATH },
    });
    if (!ran?.ok) throw failure(ran?.stderr ?? "");
  }

  /** The same, read-only. A mount reaches the sandboxes as it is made, so it is first made read-only at `staging`. */
  async bindReadOnly(path: string, target: string, staging: string): Promise<void> {
    const script = 'mount -n --bind -o ro "$1" "$3" && mount -n --bind "$3" "$2"; umount -n --lazy "$3"';
    await runBriefly([...this.words, "sh", "-c", script, "sh", path, target, staging], {
      env: { PATH: this.#env.PATH },
    });
  }

  async unbind(target: string): Promise<void> {
    await runBriefly([...this.words, "umount", "-n", "--lazy", target], { env: { PATH: this.#env.PATH } });
  }

  /** Resolves once the layers are unmounted, if no process is left in them. */
  async close(): Promise<void> {
    await Promise.all([...this.#descriptors.values()].map((each) => new Promise((resolve) => close(each, resolve))));
  }
}

/** Null if the child ended before it had sent them all. The count may overtake a server. */
function serversFrom(child: ChildProcess): Promise<[number, Server][] | null> {
  const servers: [number, Server][] = [];
  let count: number | undefined;
  return new Promise((resolve) => {
    child.on("message", (number, server) => {
      if (server) servers.push([Number(number), (server as Server).unref()]);
      else count = Number(number);
      if (servers.length !== count) return;
      resolve(servers);
      child.disconnect();
    });
    const giveUp = (): void => {
      if (servers.length !== count) for (const [, server] of servers) server.close();
      resolve(null);
    };
    child.once("exit", giveUp).once("error", giveUp);
  });
}

function failure(cause: string): BelayError {
  return new BelayError("launch_failed", `The sandbox could not be set up (${cause.trim()}). Run \`belay doctor\`.`);
}
