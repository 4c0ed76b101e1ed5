import { type AuditEntry, headText, linkEntries } from "../../core/audit/chain.ts";
import type { Fact } from "../../core/audit/entries.ts";
import { redactJson } from "../../core/audit/redact.ts";
import type { JobKey } from "../../core/job.ts";
import { appendEntries, findHead } from "../../store/audit.ts";
import type { Tx } from "../../store/tables.ts";
import type { Runtime } from "../runtime.ts";

/** Adds to a chain in the transaction of the change that the facts describe. The caller holds the chain's lock. */
export async function record(
  rt: Runtime,
  tx: Tx,
  { project, id: chain }: JobKey,
  facts: readonly Fact[],
): Promise<AuditEntry[]> {
  if (facts.length === 0) return [];
  const head = await findHead(tx, project, chain);
  const unsealed: Fact[] =
    head && rt.signer.check(headText(head), head.seal) !== "valid"
      ? [{ type: "chain.unsealed", key: head.seal.key }]
      : [];
  const entries = linkEntries(
    { project, chain },
    head,
    [...unsealed, ...redactJson(facts, rt.redact)],
    rt.clock.nowMs(),
  );
  const { seq, hash } = entries.at(-1) as AuditEntry;
  const tip = { project, chain, seq, hash };
  await appendEntries(tx, entries, { ...tip, seal: rt.signer.seal(headText(tip)) });
  return entries;
}
