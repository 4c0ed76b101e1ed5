import { afterAll, beforeAll, describe } from "vitest";
import { hasPostgres, startCluster } from "./cluster.mjs";
import { describeNeeding } from "./needs.ts";

export { hasPostgres, startCluster };

/** `body` is given a function that makes the variables for a fresh database. */
export function describeOnPostgres(name, body) {
  describeNeeding("PostgreSQL's initdb", hasPostgres, `${name} on PostgreSQL`, () => {
    let cluster: ReturnType<typeof startCluster>;
    beforeAll(() => {
      cluster = startCluster();
    });
    afterAll(() => cluster.remove());
    body(async () => ({ BELAY_DATABASE_URL: await cluster.freshUrl() }));
  });
}

export function describeOnBothStores(name, body) {
  describe(`${name} on SQLite`, () => body(async () => ({})));
  describeOnPostgres(name, body);
}
