import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openSnapshots } from "../../../src/host/snapshots/index.ts";
import type { Order } from "./child.ts";
import { Fixture } from "./fixture.ts";

const NOBODY = 65534;
const bundleFolder = mkdtempSync(join(tmpdir(), "belay-child-"));
const bundle = join(bundleFolder, "child.mjs");

beforeAll(async () => {
  const entryPoints = [join(import.meta.dirname, "child.ts")];
  await build({ entryPoints, outfile: bundle, bundle: true, packages: "external", platform: "node", format: "esm" });
  symlinkSync(resolve(import.meta.dirname, "../../../node_modules"), join(bundleFolder, "node_modules"));
});
afterAll(() => rmSync(bundleFolder, { recursive: true }));

async function runChild(request: Order): Promise<{ killed: boolean; ids: string[] }> {
  const child = spawn(process.execPath, [bundle, JSON.stringify(request)]);
  const [output, errors, [, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  expect(errors).toBe("");
  return { killed: signal === "SIGKILL", ids: output.split("\n").slice(0, -1) };
}

const NESTED = "git init; git add a; git commit -m a; cd lib; git init; git add .; git commit -m b";

test("a capture killed halfway leaves no snapshot, and does not block the next", async () => {
  const files = { a: "a", b: "b", "lib/c": "c", "lib/d": "d" };
  const w = new Fixture(files);
  w.sh(NESTED);
  const id = await openSnapshots({ ...w.options, root: w.path("../other-shadows") }).capture();
  const start = w.tree();

  const { killed } = await runChild({ options: w.options, killAt: { under: w.options.root, nth: 4 } });

  expect(killed).toBe(true);
  await expect(w.snapshots.plan([{ before: id, after: id }])).rejects.toMatchObject({ code: "snapshot_damaged" });
  expect(w.tree()).toEqual(start);
  expect(await w.snapshots.capture()).toBe(id);
});

test("a restore killed before any one of its changes is finished by the next", async () => {
  const w = new Fixture({ a: "a", "lib/b": "b", file: "f", "folder/c": "c", "locked/d": "d" });
  w.sh(`chmod 555 locked; ${NESTED}`);
  const start = w.tree();
  let kills = 0;
  for (let killed = true; killed; kills++) {
    const span = await w.operate(`
      echo x > a; rm lib/b; echo x > new; echo x > locked/d
      rm -r file folder; mkdir file; echo x > file/e; echo x > folder`);
    const killAt = { under: w.options.workspace, nth: kills + 1 };
    ({ killed } = await runChild({ options: w.options, spans: [span], killAt }));
    w.sh("git rev-parse HEAD; git -C lib rev-parse HEAD");

    expect((await w.rollBack(span)).conflicts).toEqual([]);
    expect(w.tree()).toEqual(start);
  }
  expect(kills).toBeGreaterThan(15);
});

test("processes that capture at once each get sound snapshots of their own writes", async () => {
  const w = new Fixture({ shared: "s" });
  const before = await w.snapshots.capture();
  const names = ["one", "two", "three"];

  const runs = await Promise.all(names.map((name) => runChild({ options: w.options, rewrite: w.path(name) })));

  for (const [i, name] of names.entries()) {
    expect(runs[i]?.ids).toHaveLength(10);
    for (const [round, after] of runs[i]?.ids.entries() ?? []) {
      expect(await w.snapshots.patch([{ before, after }])).toContain(`+${w.path(name)} ${round}\n`);
    }
  }
});

test("without privileges, unreadable paths are uncovered and read-only folders are restored", async () => {
  const w = new Fixture({ secret: "s", "closed/a": "a", "unsearchable/b": "b", "locked/c": "c" });
  const uid = process.getuid?.() === 0 ? NOBODY : undefined;
  const unprivileged = async (spans?: Order["spans"]): Promise<string> => {
    if (uid) w.sh(`chown -R ${uid} ..`);
    return (await runChild({ options: w.options, uid, spans })).ids.join();
  };
  w.sh("chmod 0 secret closed; chmod 600 unsearchable; chmod 555 locked");
  const before = await unprivileged();
  w.sh("chmod 700 secret closed unsearchable; echo x > locked/c");

  await unprivileged([{ before, after: await unprivileged() }]);

  expect(await w.snapshots.uncovered(before)).toEqual(
    ["closed", "secret", "unsearchable"].map((path) => ({ path, reason: "unreadable" })),
  );
  expect(w.sh("cat secret closed/a unsearchable/b locked/c")).toBe("sabc");
  expect(w.tree()["./locked"]).toBe("40555 ");
});
