import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { openSnapshots, type SnapshotOptions, type Span } from "../../../src/host/snapshots/index.ts";

export interface Order {
  options: SnapshotOptions;
  /** Rolls these back. Without them, the child captures. */
  spans?: Span[];
  /** Writes this file and captures, ten times over. */
  rewrite?: string;
  /** The child kills itself just before its nth change under this folder. */
  killAt?: { under: string; nth: number };
  uid?: number;
}

const { options, spans, rewrite, killAt, uid }: Order = JSON.parse(process.argv[2] ?? "");

if (uid) process.setuid?.(uid);
if (killAt) {
  let count = 0;
  for (const name of ["renameSync", "unlinkSync", "rmdirSync", "chmodSync"] as const) {
    const real = fs[name];
    Reflect.set(fs, name, (...args: unknown[]) => {
      if (String(args[0]).startsWith(killAt.under) && ++count === killAt.nth) process.kill(process.pid, "SIGKILL");
      return Reflect.apply(real, fs, args);
    });
  }
  syncBuiltinESMExports();
}

const snapshots = openSnapshots(options);
if (spans) console.log((await snapshots.apply(await snapshots.plan(spans))).after);
else if (!rewrite) console.log(await snapshots.capture());
else {
  for (let round = 0; round < 10; round++) {
    fs.writeFileSync(rewrite, `${rewrite} ${round}`);
    console.log(await snapshots.capture());
  }
}
