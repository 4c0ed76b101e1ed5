// Which commit of each branch the person has read. A landing is asked for that commit, whatever the list shows by then.
import { useEffect } from "preact/hooks";
import { latestDraft, useDraft } from "../../data/drafts.ts";
import type { Branch } from "../../data/types.ts";

const KEY = "read commits";
const MAX_KEPT = 200;

type Pairs = readonly (readonly [job: string, commit: string])[];

/** Call with the branches whose diff is on the screen, or with none while that diff is out of date. */
export function useNoteRead(branches: readonly Branch[]): void {
  const [, keep] = useDraft<Pairs>(KEY, []);
  const pairs = branches.map(({ id, commit }) => [id, commit] as const);
  useEffect(() => {
    keep([...new Map([...latestDraft<Pairs>(KEY, []), ...pairs])].slice(-MAX_KEPT));
  }, [pairs.join()]);
}

export function commitAsRead({ id, commit }: Branch): string {
  return new Map(latestDraft<Pairs>(KEY, [])).get(id) ?? commit;
}
