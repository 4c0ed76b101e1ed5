import type { Gap } from "../../agents/history.ts";
import type { AgentEvent, Call } from "../../core/events.ts";
import type { Role } from "../../core/roles.ts";

/** `start` opens an attempt, and `end` says that its agent has exited. */
export type RecordedEvent = (
  | AgentEvent
  /** `cut`: only a part of the call is on record, which is too little to judge. */
  | { type: "call"; call: Call; cut?: boolean }
  | { type: "unhooked" }
  | { type: "gap"; gap: Gap }
  | { type: "end" }
) & {
  /** The running time that the run had been charged by then. */
  ranMs: number;
  /** The same with slow calls in full, where `ranMs` has cut them short. */
  uncappedMs?: number;
};

/** What one budget would apply to, from any source. */
export interface RecordedRun {
  id: string;
  /** `trace`, `job`, or the agent whose transcript it is from. */
  source: string;
  title: string | null;
  startedAtMs: number | null;
  resolved: boolean | null;
  /** Where it ran, if that is on record. */
  workspace: string | null;
  /** Absent: a worker. */
  role?: Role;
  /** If not, its running time is unknown. */
  timed: boolean;
  /** A limit of its own ended it, so it needed more than it used. */
  cutOff?: boolean;
  /** May be a stream, which must be read to its end before the next run is asked for. */
  events: Iterable<RecordedEvent>;
}
