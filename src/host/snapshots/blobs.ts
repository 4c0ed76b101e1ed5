import { statSync } from "node:fs";
import { promisify } from "node:util";
import { deflate, deflateSync, inflate, inflateSync } from "node:zlib";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { memoize } from "../../core/memoize.ts";
import { ensurePrivateFile } from "../files.ts";
import { hashOf, headerOf, PIECE_BYTES } from "./hash.ts";
import { pace } from "./pace.ts";

/** Blobs are written in transactions of about this size, so that other jobs never wait long for the file. */
const BATCH_BYTES = 4 * 2 ** 20;
const BATCH_ROWS = 2000;
const BUSY_MS = 60_000;

const SET_UP = `
  pragma busy_timeout = ${BUSY_MS};
  pragma journal_mode = truncate;
  pragma synchronous = full;`;

const SCHEMA = `
  pragma auto_vacuum = full;
  create table if not exists blobs (hash text primary key, packed blob not null);`;

/** Compressing a smaller blob, or looking whether it is stored already, costs more than it saves. */
const TINY_BYTES = 4096;
const ZLIB_FIRST_BYTE = 0x78;

/** The bytes of a loose object of git's. */
export async function looseObjectOf(content: Buffer): Promise<Buffer> {
  const blob = Buffer.concat([headerOf(content.length), content]);
  return blob.length > PIECE_BYTES ? promisify(deflate)(blob, { level: 1 }) : deflateSync(blob, { level: 1 });
}

async function unpack(packed: Uint8Array): Promise<Buffer> {
  let blob = Buffer.from(packed.buffer, packed.byteOffset, packed.length);
  if (blob[0] === ZLIB_FIRST_BYTE)
    blob = blob.length > PIECE_BYTES ? await promisify(inflate)(blob) : inflateSync(blob);
  return blob.subarray(blob.indexOf(0) + 1);
}

interface Connection {
  inode: number;
  database: DatabaseSyncInstance;
  statement(sql: string): StatementSyncInstance;
}

/** Connections stay open, and hold no lock between uses. A closed one would keep its file until it is collected. */
const connections = new Map<string, Connection>();

function connectTo(file: string): Connection {
  ensurePrivateFile(file);
  const inode = statSync(file).ino;
  const known = connections.get(file);
  if (known?.inode === inode) return known;
  const database = new DatabaseSync(file);
  database.exec(SET_UP);
  if (!database.prepare("select 1 from sqlite_master").get()) database.exec(SCHEMA);
  const connection = { inode, database, statement: memoize((sql: string) => database.prepare(sql)) };
  connections.set(file, connection);
  return connection;
}

/**
 * Small contents by their hash, compressed in one SQLite file. With a file for each, a first snapshot would spend most
 * of its time on creating files, and could not afford to sync them.
 */
export class Blobs {
  readonly #connection: Connection;
  readonly #unwritten = new Map<string, Uint8Array>();
  #unwrittenBytes = 0;
  #writtenBytes: number | undefined;

  constructor(file: string) {
    this.#connection = connectTo(file);
  }

  get usedBytes(): number {
    const size = "select page_count * page_size as bytes from pragma_page_count, pragma_page_size";
    this.#writtenBytes ??= Number(this.#select(size)[0]?.bytes);
    return this.#writtenBytes + this.#unwrittenBytes;
  }

  isWithin(maxBytes: number): boolean {
    // What is unwritten may turn out to be stored already.
    if (this.usedBytes > maxBytes && this.usedBytes - this.#unwrittenBytes <= maxBytes) this.flush();
    return this.usedBytes <= maxBytes;
  }

  has(hash: string): boolean {
    return this.#unwritten.has(hash) || this.#select("select 1 from blobs where hash = ?", hash).length > 0;
  }

  async add(hash: string, content: Buffer): Promise<void> {
    if (content.length < TINY_BYTES) this.addPacked(hash, Buffer.concat([headerOf(content.length), content]));
    else if (!this.has(hash)) this.addPacked(hash, await looseObjectOf(content));
  }

  /** `packed` is a loose object of git's, or the same without compression. */
  addPacked(hash: string, packed: Uint8Array): void {
    this.#unwritten.set(hash, packed);
    this.#unwrittenBytes += packed.length + hash.length;
    if (this.#unwrittenBytes > BATCH_BYTES) this.flush();
  }

  /** Undefined if the blob is missing, or no longer has its hash. */
  async get(hash: string): Promise<Buffer | undefined> {
    const packed =
      this.#unwritten.get(hash) ?? this.#select("select packed from blobs where hash = ?", hash)[0]?.packed;
    const content = packed instanceof Uint8Array ? await unpack(packed).catch(() => undefined) : undefined;
    return content && (await hashOf(content)) === hash ? content : undefined;
  }

  /** What was added is on disk when this returns. */
  flush(): void {
    if (this.#unwritten.size === 0) return;
    this.#write("insert or ignore into blobs values (?, ?)", this.#unwritten);
    this.#unwritten.clear();
    this.#unwrittenBytes = 0;
  }

  /** Every blob's hash, with the bytes that it takes. */
  async *list(): AsyncGenerator<{ hash: string; bytes: number }> {
    const page = `select hash, length(packed) as bytes from blobs where hash > ? order by hash limit ${BATCH_ROWS}`;
    for (let rows = this.#select(page, ""); rows.length > 0; rows = this.#select(page, String(rows.at(-1)?.hash))) {
      for (const { hash, bytes } of rows) yield { hash: String(hash), bytes: Number(bytes) };
      await pace();
    }
  }

  async remove(hashes: readonly string[]): Promise<void> {
    for (let at = 0; at < hashes.length; at += BATCH_ROWS) {
      const rows = hashes.slice(at, at + BATCH_ROWS).map((hash) => [hash]);
      this.#write("delete from blobs where hash = ?", rows);
      await pace();
    }
  }

  #select(sql: string, ...values: string[]): Record<string, unknown>[] {
    return this.#connection.statement(sql).all(...values);
  }

  #write(sql: string, rows: Iterable<(string | Uint8Array)[]>): void {
    const { database, statement } = this.#connection;
    this.#writtenBytes = undefined;
    database.exec("begin immediate");
    try {
      for (const row of rows) statement(sql).run(...row);
      database.exec("commit");
    } finally {
      if (database.isTransaction) database.exec("rollback");
    }
  }
}
