// Why a rollback leaves something, as the command and the dashboard say it.
import type { GitConflict } from "./git-state.ts";
import type { Conflict } from "./rollback.ts";

export const KEPT_BECAUSE: Record<Conflict["reason"] | GitConflict, string> = {
  changed: "someone else changed it since",
  edited_between: "someone else changed it during the job, so it goes back only as far as their version",
  not_empty: "it holds something that stays",
  no_parent: "its folder is gone",
  not_saved: "its earlier content was never saved",
  spared: "you asked for that",
  pushed: "its commits have been pushed",
  checked_out: "it is checked out",
  only_copy: "it may hold the only copy of a file that stays as it is",
};
