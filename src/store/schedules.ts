import type { Tx } from "./tables.ts";

export interface ScheduleState {
  /** The pattern and zone that it was last seen with. */
  timing: string;
  /** Every tick up to this time has been dealt with. */
  doneUpToMs: number;
  lastJob: string | null;
}

export async function scheduleStates({ db }: Tx, project: string): Promise<Map<string, ScheduleState>> {
  const rows = await db.selectFrom("schedules").select(["name", "value"]).where("project", "=", project).execute();
  return new Map(rows.map(({ name, value }) => [name, JSON.parse(value)]));
}

/** The caller holds the project's lock. */
export async function saveSchedule({ db }: Tx, project: string, name: string, state: ScheduleState): Promise<void> {
  const value = JSON.stringify(state);
  await db
    .insertInto("schedules")
    .values({ project, name, value })
    .onConflict((conflict) => conflict.columns(["project", "name"]).doUpdateSet({ value }))
    .execute();
}
