import { PROJECT_CHAIN } from "../../core/audit/chain.ts";
import type { Uncovered } from "../../core/edits.ts";
import { insertOperation } from "../../store/operations.ts";
import { writeAudit } from "../audit/write.ts";
import { freshKey } from "../find-job.ts";
import type { Runtime } from "../runtime.ts";
import { withProjectSecrets } from "../secrets.ts";
import type { SnapshotOwner } from "./timeline.ts";

/** Saves a snapshot outside any job. `belay diff` and `belay rollback` take its id in place of a job's. */
export async function saveSnapshot(
  rt: Runtime,
  location: Omit<SnapshotOwner, "id" | "host" | "jobsDir">,
  note: string | null,
): Promise<{ id: string; uncovered: Uncovered[] }> {
  const snapshots = await rt.snapshots(location);
  const before = await snapshots.capture();
  const { id } = await freshKey(rt, location.project);
  const redactedNote = note && (await withProjectSecrets(rt, location.workspace)).secrets.redact(note);
  const chain = { project: location.project, id: PROJECT_CHAIN };
  await rt.store.write(chain, async (tx) => {
    await insertOperation(
      tx,
      { ...location, id, host: rt.host },
      { kind: { type: "mark", note: redactedNote }, before, after: before, startedAtMs: rt.clock.nowMs() },
    );
    await writeAudit(rt, tx, chain, [{ type: "snapshot.saved", by: rt.actor, id, note: redactedNote }]);
  });
  return { id, uncovered: await snapshots.uncovered(before) };
}
