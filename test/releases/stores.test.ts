import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { describeOnPostgres } from "../kit/postgres.ts";
import { tempFolder } from "../kit/project.ts";
import { belayIn, engineOf, loadDump, STORES, unpack } from "./place.mjs";

const canMount = spawnSync("bwrap", ["--dev-bind", "/", "/", "--unshare-uts", "true"]).status === 0;

function releasesOn(engine, freshEnv) {
  const fixtures = readdirSync(STORES).filter((name) => engineOf(name) === engine);

  it.each(fixtures)("%s reads as it did, and its work goes on", async (name) => {
    const folder = tempFolder();
    unpack(name, folder);
    const { BELAY_DATABASE_URL: databaseUrl } = await freshEnv();
    if (databaseUrl) await loadDump(folder, databaseUrl);
    const read = (path) => readFileSync(join(folder, path), "utf8");
    const { jobs, unlanded, queued, otherAnswers, credential, effect, said } = JSON.parse(read("expected.json"));
    const belay = belayIn(folder, { databaseUrl });
    for (const { args, json } of said) expect(belay(args), args.join(" ")).toMatchObject(json);
    expect(belay(["breaker", "list"]).breakers).toContainEqual(
      expect.objectContaining({ context: "deploy", error_count: 1 }),
    );

    belay(effect);
    expect(read("sent.txt")).toBe("sent\n");
    belay(["rollback", jobs.edits, "--yes"]);
    expect(read("shop/가격.txt")).toBe("old\n");
    belay(["approve", belay(["approvals"]).approvals[0].id], { BELAY_CREDENTIAL: credential });
    belay(["resume", jobs.loops, "--option", "A", "--queue"]);
    belay(["cancel", jobs.down]);
    const ended = belay(["worker", "--once"]).jobs.map(({ id, answer }) => [id, answer]);
    expect(Object.fromEntries(ended)).toEqual({
      [jobs.loops]: "Fixed.",
      [jobs.asks]: "Pushed.",
      [queued]: "later",
      ...otherAnswers,
    });
    // Release 0.1.0 left no such branch in its fixtures.
    if (unlanded) expect(belay(["land", unlanded]).results).toMatchObject([{ outcome: "landed" }]);
    expect(belay(["audit", "verify"]).problems).toEqual([]);
  });
}

// A fixture is never written again: a failure here is a broken promise to whoever ran that release.
describeNeeding("bubblewrap", canMount, "what a release has stored", () => {
  releasesOn("sqlite", async () => ({}));
  describeOnPostgres("with its dump loaded", (freshEnv) => releasesOn("postgres", freshEnv));
});
