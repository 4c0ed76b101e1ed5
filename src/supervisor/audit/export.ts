import { type HeadList, headListText } from "../../core/audit/chain.ts";
import { listHeads, readEntries } from "../../store/audit.ts";
import type { Runtime } from "../runtime.ts";

/** Writes the project's entries, one JSON value a line, and last a signed list of its heads. */
export function exportTrail(rt: Runtime, project: string, write: (line: string) => Promise<void>): Promise<void> {
  return rt.store.readOnce(async (tx) => {
    for await (const entry of readEntries(tx, project)) await write(JSON.stringify(entry));
    // The heads keep the seals that they were stored with: an export must not vouch for a store that was tampered with.
    const heads = await listHeads(tx, project);
    const list = { format: 1, project, exported_at: new Date(rt.clock.nowMs()).toISOString(), heads } as const;
    await write(JSON.stringify({ ...list, seal: rt.signer.seal(headListText(list)) } satisfies HeadList));
  });
}
