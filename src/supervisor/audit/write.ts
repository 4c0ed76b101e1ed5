import { type AuditEntry, type ChainHead, headText, type Keyring, linkEntries } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { redactRecord } from "../../core/audit/redact.ts";
import type { JobKey } from "../../core/job.ts";
import { appendEntries, findHead } from "../../store/audit.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/** Adds to a chain in the transaction of the change that the facts describe. The caller holds the chain's lock. */
export async function writeAudit(rt: Runtime, tx: Tx, key: JobKey, facts: readonly Fact[]): Promise<AuditEntry[]> {
  return facts.length === 0 ? [] : extend(rt, tx, key, await findHead(tx, key.project, key.id), facts);
}

/** The same, for a caller that has read the chain's head along with something else. */
export async function extend(
  rt: Runtime,
  tx: Tx,
  { project, id: chain }: JobKey,
  head: ChainHead | null,
  facts: readonly Fact[],
): Promise<AuditEntry[]> {
  if (facts.length === 0) return [];
  const doubts = head ? doubtsAbout(rt.signer, head) : [];
  const redacted = redactRecord(facts, rt.secrets.redact);
  const entries = linkEntries({ project, chain }, head, [...doubts, ...redacted], rt.clock.nowMs());
  const { seq, hash } = entries.at(-1) as AuditEntry;
  const tip = { project, chain, seq, hash };
  await appendEntries(tx, entries, { ...tip, seal: rt.signer.seal(headText(tip)) });
  return entries;
}

/** A new seal must not vouch for a head whose own was not found good. */
function doubtsAbout(keyring: Keyring, head: ChainHead): Fact[] {
  const result = keyring.check(headText(head), head.seal);
  if (result === "valid") return [];
  return [
    result === "invalid" ? { type: "chain.unsealed", key: head.seal.key } : { type: "chain.inherited", ...head.seal },
  ];
}
