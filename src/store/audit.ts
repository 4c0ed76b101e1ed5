import type { AuditEntry, ChainHead } from "../core/audit/chain.ts";
import type { Fact } from "../core/audit/entries.ts";
import { parseObject } from "../core/json.ts";
import type { Tables, Tx } from "./tables.ts";

const PAGE_ROWS = 500;
const INSERT_ROWS = 32;

export async function findHead({ db }: Tx, project: string, chain: string): Promise<ChainHead | null> {
  const heads = db.selectFrom("audit_heads").selectAll().where("project", "=", project);
  const row = await heads.where("chain", "=", chain).executeTakeFirst();
  return row ? headOf(row) : null;
}

/** In the order in which `readEntries` gives the chains. */
export async function listHeads({ db }: Tx, project: string): Promise<ChainHead[]> {
  const rows = await db.selectFrom("audit_heads").selectAll().where("project", "=", project).orderBy("chain").execute();
  return rows.map(headOf);
}

export async function appendEntries({ db }: Tx, entries: readonly AuditEntry[], head: ChainHead): Promise<void> {
  for (let at = 0; at < entries.length; at += INSERT_ROWS) {
    const rows = entries.slice(at, at + INSERT_ROWS).map((entry) => ({ ...entry, event: JSON.stringify(entry.event) }));
    await db.insertInto("audit_entries").values(rows).execute();
  }
  const tip = { seq: head.seq, hash: head.hash, ...head.seal };
  await db
    .insertInto("audit_heads")
    .values({ project: head.project, chain: head.chain, ...tip })
    .onConflict((conflict) => conflict.columns(["project", "chain"]).doUpdateSet(tip))
    .execute();
}

/** A whole project's entries chain by chain, or those of one chain after `seq`. */
export async function* readEntries(
  { db }: Tx,
  project: string,
  only?: { chain: string; seq: number },
): AsyncGenerator<AuditEntry> {
  const all = db.selectFrom("audit_entries").selectAll().where("project", "=", project);
  for (let after = only ?? { chain: "", seq: 0 }; ; ) {
    const { chain, seq } = after;
    const rest = only
      ? all.where("chain", "=", chain).where("seq", ">", seq)
      : all.where((eb) => eb(eb.refTuple("chain", "seq"), ">", eb.tuple(chain, seq)));
    const rows = await rest.orderBy("chain").orderBy("seq").limit(PAGE_ROWS).execute();
    yield* rows.map(entryOf);
    const last = rows.at(-1);
    if (!last || rows.length < PAGE_ROWS) return;
    after = last;
  }
}

function headOf({ key, signature, ...head }: Tables["audit_heads"]): ChainHead {
  return { ...head, seal: { key, signature } };
}

/** An event that is no longer JSON was tampered with. It is returned as `{}`, so that verification reports its hash. */
export function entryOf(row: Tables["audit_entries"]): AuditEntry {
  return { ...row, event: (parseObject(row.event) ?? {}) as Fact };
}
