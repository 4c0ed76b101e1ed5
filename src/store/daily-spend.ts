import type { Tables, Tx } from "./tables.ts";

type Row = Tables["daily_spend"];

export async function addDailySpend({ db }: Tx, row: Row): Promise<void> {
  await db
    .insertInto("daily_spend")
    .values(row)
    .onConflict((conflict) =>
      conflict.columns(["project", "day", "lane"]).doUpdateSet((eb) => ({
        tokens: eb("daily_spend.tokens", "+", row.tokens),
        cost: eb("daily_spend.cost", "+", row.cost),
      })),
    )
    .execute();
}

export function spendOfDay({ db }: Tx, project: string, day: string): Promise<Row[]> {
  return db.selectFrom("daily_spend").selectAll().where("project", "=", project).where("day", "=", day).execute();
}
