import type { PastJob } from "./past-job.ts";

export const FIELDS = ["lane", "title", "status", "time", "end", "error"] as const;
export type Field = (typeof FIELDS)[number];

export const DATE_ORDERS = ["dmy", "mdy", "ymd"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** What settles a file that could be read in more than one way. */
export interface HistoryOptions {
  table?: string | undefined;
  columns?: { [Name in Field]?: string | undefined };
  dateOrder?: DateOrder | undefined;
  /** Status words of the history's own, which come before the usual ones. */
  statuses?: readonly (readonly [word: string, outcome: PastJob["outcome"]])[] | undefined;
}
