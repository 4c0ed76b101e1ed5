// Gives `sslmode` the meanings that it has for psql. The `uselibpqcompat` option of `pg` does only part of that: it has no
// second try for `prefer` and `allow`, and it does not apply to PGSSLMODE, PGSSLROOTCERT or a Unix socket.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import pg from "pg";
import { BelayError, hasCode, messageOf } from "../core/errors.ts";
import type { Env } from "../core/machine.ts";
import type { Address, TlsParameters } from "./postgres-address.ts";

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
const NO_TLS_ON_SERVER = "The server does not support SSL connections";
/** The server's `pg_hba.conf` has no line for this kind of connection, or one that rejects it. */
const REJECTED_BY_SERVER = "28000";

type Mode = (typeof MODES)[number];
/** False is a connection without TLS. */
type Transport = ConnectionOptions | false;

/** The ways to connect, in the order in which they are tried. */
export function transportsFor({ connectionString, tls }: Address, env: Env): Transport[] {
  const rootFile = tls.sslrootcert || env.PGSSLROOTCERT;
  const mode = modeOf(tls, env, rootFile === "system" ? "verify-full" : "prefer");
  const isSocket = new pg.Client({ connectionString, ssl: false }).host.startsWith("/");
  if (mode === "disable" || isSocket) return [false];

  const ca = rootFile === "system" ? undefined : readPem(rootFile, "root.crt", env);
  if (mode === "verify-ca" && ca === undefined)
    throw new BelayError(
      "bad_config",
      "sslmode=verify-ca needs the certificate of the server's authority. Name its file with sslrootcert in BELAY_DATABASE_URL.",
    );
  const secure: ConnectionOptions = {
    ca,
    cert: readPem(tls.sslcert || env.PGSSLCERT, "postgresql.crt", env),
    key: readPem(tls.sslkey || env.PGSSLKEY, "postgresql.key", env),
    // As for psql, a root certificate is checked in every mode, and the host's name only in the strictest.
    rejectUnauthorized: mode === "verify-full" || ca !== undefined || rootFile === "system",
    ...(mode !== "verify-full" && { checkServerIdentity: () => undefined }),
  };
  if (mode === "allow") return [false, secure];
  return mode === "prefer" ? [secure, false] : [secure];
}

function modeOf(tls: TlsParameters, env: Env, usual: Mode): Mode {
  const bySslFlag = tls.ssl === undefined ? undefined : ["0", "false"].includes(tls.ssl) ? "disable" : "require";
  const given = tls.sslmode || bySslFlag || env.PGSSLMODE || usual;
  // `no-verify` is what `pg` calls `require`, and hosting services put it in their addresses.
  const mode = MODES.find((each) => each === (given === "no-verify" ? "require" : given));
  if (mode) return mode;
  throw new BelayError(
    "bad_config",
    `The sslmode in BELAY_DATABASE_URL or PGSSLMODE must be one of: ${MODES.join(", ")}.`,
  );
}

/** The named file, or else the one that psql would find in `~/.postgresql`. */
function readPem(named: string | undefined, usualName: string, env: Env): string | undefined {
  const file = named || join(env.HOME || homedir(), ".postgresql", usualName);
  if (!named && !existsSync(file)) return undefined;
  try {
    return readFileSync(file, "utf8");
  } catch (cause) {
    const fix = "Correct sslrootcert, sslcert or sslkey in BELAY_DATABASE_URL, or its PGSSL variable.";
    throw new BelayError("bad_config", `Cannot read a file for TLS (${messageOf(cause)}). ${fix}`, { cause });
  }
}

type Connected = (
  error: Error | undefined,
  client: pg.PoolClient | undefined,
  done: (release?: unknown) => void,
) => void;

/** A pool that tries the other transport when the server turns one down, and then keeps to the one that worked. */
export class NegotiatingPool extends pg.Pool {
  readonly #transports: readonly Transport[];

  constructor(config: pg.PoolConfig, transports: readonly Transport[]) {
    super({ ...config, ssl: transports[0] });
    this.#transports = transports;
  }

  // The pool's own `query`, and graphile-worker, use the form with a callback.
  override connect(): Promise<pg.PoolClient>;
  override connect(callback: Connected): void;
  override connect(callback?: Connected): Promise<pg.PoolClient> | undefined {
    const connecting = this.#negotiate();
    if (!callback) return connecting;
    connecting.then(
      (client) => callback(undefined, client, client.release as (release?: unknown) => void),
      (error: Error) => callback(error, undefined, () => {}),
    );
    return undefined;
  }

  async #negotiate(): Promise<pg.PoolClient> {
    const tried = this.options.ssl;
    try {
      return await super.connect();
    } catch (error) {
      const other = this.#transports.find((each) => each !== tried);
      if (other === undefined || !isTurnedDown(error)) throw error;
      this.options.ssl = other;
      // If the second try only finds that the server has no TLS, the first error says more.
      return super.connect().catch((second) => Promise.reject(messageOf(second) === NO_TLS_ON_SERVER ? error : second));
    }
  }
}

function isTurnedDown(error: unknown): boolean {
  return hasCode(error, REJECTED_BY_SERVER) || /\bSSL\b|certificate/.test(messageOf(error));
}
