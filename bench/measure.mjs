import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

export const BELAY = join(import.meta.dirname, "../dist/belay.cjs");
export const PEER = join(import.meta.dirname, "../test/agents/node_modules/cc-safety-net/dist/bin/cc-safety-net.js");

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export function machine() {
  return `${process.platform} ${process.arch}, ${availableParallelism()} cores, Node ${process.versions.node}`;
}

/** Prints one comparison. Missing a target fails the run. */
export function report(name, ms, baselineMs, target = Infinity) {
  const ratio = ms / baselineMs;
  const format = (value) => (value < 0.1 ? `1/${Math.floor(1 / value)}` : value.toFixed(2));
  const goal = target === Infinity ? "" : ` (target ${format(target)}${ratio > target ? ", MISSED" : ""})`;
  console.log(`${name}: ${ms.toFixed(2)} ms against ${baselineMs.toFixed(2)} ms, ratio ${format(ratio)}${goal}`);
  if (ratio > target) process.exitCode = 1;
}

export function readRuns(file) {
  if (!file) throw new Error("Give the path of a gzipped trace whose runs have `resolved` labels.");
  return gunzipSync(readFileSync(file))
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}
