import { type AuditEntry, type HeadList, headListText, type Keyring } from "../../core/audit/chain.ts";
import { TrailVerifier, type Verification } from "../../core/audit/verify.ts";
import { isObject, type JsonObject, objectOf, parseObject } from "../../core/json.ts";
import { listHeads, readEntries } from "../../store/audit.ts";
import { jobIdsWithPrefix } from "../../store/jobs.ts";
import type { Store } from "../../store/store.ts";
import type { Runtime } from "../runtime.ts";

export function verifyStore(store: Store, project: string, keyring: Keyring): Promise<Verification> {
  return store.read(async (tx) => {
    const verifier = new TrailVerifier(keyring);
    for await (const entry of readEntries(tx, project)) verifier.add(entry);
    const heads = await listHeads(tx, project);
    const chains = new Set(heads.map(({ chain }) => chain));
    for (const id of await jobIdsWithPrefix(tx, project, ""))
      if (!chains.has(id)) verifier.report(`job ${id} has no chain`);
    return verifier.finish(heads);
  });
}

/** Verifies an exported trail. It needs no store, only the lines and the public keys. */
export async function verifyExport(
  lines: AsyncIterable<{ number: number; text: string }>,
  keyring: Keyring,
): Promise<Verification> {
  const verifier = new TrailVerifier(keyring);
  let list: HeadList | null = null;
  for await (const { number, text } of lines) {
    const value = parseObject(text);
    if (list) verifier.report(`line ${number} stands after the list of heads`);
    else if (value && isHeadList(value)) list = value;
    else if (value && isEntry(value)) verifier.add(value);
    else verifier.report(`line ${number} is not an audit entry`);
  }
  if (!list) {
    verifier.report("the export was cut: it does not end with its signed list of heads");
    return verifier.result();
  }
  verifier.checkSeal("the list of heads", headListText(list), list.seal);
  return verifier.finish(list.heads);
}

// These check only what verification itself reads. The hashes and seals vouch for the rest.

function isEntry(value: JsonObject): value is JsonObject & AuditEntry {
  return typeof value.chain === "string" && typeof value.seq === "number" && isObject(value.event);
}

function isHeadList(value: JsonObject): value is JsonObject & HeadList {
  return Array.isArray(value.heads) && [value, ...value.heads].every(isSealed);
}

function isSealed(value: unknown): boolean {
  const { key, signature } = objectOf(objectOf(value).seal);
  return typeof key === "string" && typeof signature === "string";
}

/** Writes the project's audit entries, one JSON value a line. The last line is a signed list of the chains' heads. */
export function exportTrail(rt: Runtime, project: string, write: (line: string) => Promise<void>): Promise<void> {
  return rt.store.readOnce(async (tx) => {
    for await (const entry of readEntries(tx, project)) await write(JSON.stringify(entry));
    // The heads keep their stored seals. Sealing them afresh would hide any tampering with the store.
    const heads = await listHeads(tx, project);
    const list = { format: 1, project, exported_at: new Date(rt.clock.nowMs()).toISOString(), heads } as const;
    await write(JSON.stringify({ ...list, seal: rt.signer.seal(headListText(list)) } satisfies HeadList));
  });
}
