import { randomBytes } from "node:crypto";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { Signer } from "../core/audit/chain.ts";
import { Secrets } from "../core/audit/redact.ts";
import { secretsInEnvironment } from "../core/audit/variables.ts";
import type { Clock } from "../core/clock.ts";
import { BelayError } from "../core/errors.ts";
import { type FleetView, hostOf } from "../core/fleet.ts";
import type { Env } from "../core/machine.ts";
import type { SnapshotSettings } from "../core/policy.ts";
import { localDay, localTimeZone, systemClock } from "../host/clock.ts";
import type { EnvFiles } from "../host/env-files.ts";
import { ensurePrivateFile } from "../host/files.ts";
import { databaseFile, homeOf, prepareHome } from "../host/home.ts";
import { HomeKeys } from "../host/keys.ts";
import { appendToLog } from "../host/log.ts";
import type { Endpoint, Routes } from "../host/loopback.ts";
import { machineName } from "../host/machine-name.ts";
import { type Launcher, systemLauncher } from "../host/processes/launcher.ts";
import { systemTable } from "../host/processes/table.ts";
import type { Snapshots } from "../host/snapshots/index.ts";
import { publishKey } from "../store/public-keys.ts";
import { openStore, type Store, type StoreLocation } from "../store/store.ts";

/** Everything that the supervisor uses of the outside world, in one argument, so that a test can replace any part. */
export interface Runtime {
  store: Store;
  /** See core/fleet.ts. Empty where there is no fleet. */
  host: string;
  /** Set only in a worker of a fleet. */
  fleetView?(): FleetView;
  clock: Clock;
  randomHex(bytes: number): string;
  launcher: Launcher;
  /** Starts the loopback server that the processes of one attempt talk to. */
  serve(routes: Routes): Promise<Endpoint & { close(): void }>;
  snapshots(of: { project: string; workspace: string; settings: SnapshotSettings }): Promise<Snapshots>;
  /** For times that an error states without a zone. */
  timeZone(): string;
  /** The day that a time falls on, by the machine's own zone. */
  dayOf(ms: number): { day: string; endsAtMs: number };
  /** Writes a line to stderr and to `file`, which by default is Belay's log. Never throws. */
  log(line: string, file: string | null): void;
  signer: Signer;
  /** The secrets in the environment. `withJobSecrets` in secrets.ts adds those of a job. */
  secrets: Secrets;
  /** Keeps `secrets` up to date with the `.env` files of a job or a project. */
  envFiles?: EnvFiles;
  /** What agents inherit. */
  env: Env;
  /** Who is giving the commands, for the audit trail. */
  actor: string;
}

export async function openRuntime(env: Env, outageMs?: number): Promise<Runtime> {
  const home = homeOf(env);
  prepareHome(home);
  const store = await openStore(storeLocation(env, home), systemClock, outageMs);
  const host = store.fleet ? hostOf(env.BELAY_HOST || machineName(home), home) : "";
  const signer = new HomeKeys(home);
  if (store.fleet)
    await publishHostKey(store, host, signer).catch((error) => store.close().then(() => Promise.reject(error)));
  return {
    store,
    host,
    clock: systemClock,
    randomHex,
    launcher: systemLauncher(systemTable, env),
    serve: async (routes) => (await import("../host/loopback.ts")).serveLoopback(routes),
    async snapshots({ project, workspace, settings: { exclude, maxBytes } }) {
      const { openSnapshots } = await import("../host/snapshots/index.ts");
      const root = join(home, "snapshots");
      return openSnapshots({ root, project, workspace, exclude: [...exclude, home], maxBytes });
    },
    timeZone: localTimeZone,
    dayOf: localDay,
    log: (line, file) => appendToLog(file ?? join(home, "belay.log"), line),
    signer,
    secrets: new Secrets(secretsInEnvironment(env)),
    env,
    actor: userName(),
  };
}

/** Leases go by the database's clock, on which all hosts agree. */
export function leaseNowMs({ clock, store }: Runtime): number {
  return clock.nowMs() + (store.fleet?.skewMs() ?? 0);
}

/** Stores this host's public key, because the host may be gone when somebody verifies the entries that it sealed. */
async function publishHostKey(store: Store, host: string, keys: HomeKeys): Promise<void> {
  const { name, pem } = keys.publicKey();
  await store.write({ project: "", id: name }, (tx) => publishKey(tx, { name, pem, host }));
}

function storeLocation(env: Env, home: string): StoreLocation {
  const url = env.BELAY_DATABASE_URL;
  if (!url) {
    // SQLite gives its -wal and -shm files the mode of the database.
    ensurePrivateFile(databaseFile(home));
    return { file: databaseFile(home) };
  }
  if (/^postgres(ql)?:\/\//.test(url)) return { url, env };
  throw new BelayError("bad_config", "BELAY_DATABASE_URL must start with postgres://. Unset it to use SQLite.");
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no account.
    return `uid ${process.getuid?.()}`;
  }
}

export function randomHex(bytes: number): string {
  return randomBytes(bytes).toString("hex");
}
