import { type AuditEntry, type ChainHead, headText, type Keyring, linkEntries } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { redactRecord } from "../../core/audit/redact.ts";
import type { JobKey } from "../../core/job.ts";
import { appendEntries, findHead } from "../../store/audit.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/** Appends facts to an audit chain. Call it in the transaction that makes the change, with the chain's lock held. */
export async function writeAudit(rt: Runtime, tx: Tx, key: JobKey, facts: readonly Fact[]): Promise<AuditEntry[]> {
  return facts.length === 0 ? [] : appendAudit(rt, tx, key, await findHead(tx, key.project, key.id), facts);
}

/** `writeAudit` for a caller that has already read the chain's head. */
export async function appendAudit(
  rt: Runtime,
  tx: Tx,
  { project, id: chain }: JobKey,
  head: ChainHead | null,
  facts: readonly Fact[],
): Promise<AuditEntry[]> {
  if (facts.length === 0) return [];
  const warnings = head ? sealWarnings(rt.signer, head) : [];
  const redacted = redactRecord(facts, rt.secrets.redact);
  const entries = linkEntries({ project, chain }, head, [...warnings, ...redacted], rt.clock.nowMs());
  const { seq, hash } = entries.at(-1) as AuditEntry;
  const tip = { project, chain, seq, hash };
  await appendEntries(tx, entries, { ...tip, seal: rt.signer.seal(headText(tip)) });
  return entries;
}

/** Records that the old head's seal was invalid or could not be checked. The new seal would otherwise hide that. */
function sealWarnings(keyring: Keyring, head: ChainHead): Fact[] {
  const result = keyring.check(headText(head), head.seal);
  if (result === "valid") return [];
  return [
    result === "invalid" ? { type: "chain.unsealed", key: head.seal.key } : { type: "chain.inherited", ...head.seal },
  ];
}
