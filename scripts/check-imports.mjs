// Imports point down through the layers, the core stays pure, and only the host spawns. Biome finds cycles among files.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** From the bottom up. Folders in one row may not import each other. */
const LAYERS = [
  ["core"],
  ["config", "store", "agents", "host"],
  ["supervisor", "analysis"],
  ["server"],
  ["cli", "hook", "sdk"],
];

/** The same inside `supervisor/`. The first row is the files that stand directly in it. */
const SUPERVISOR_LAYERS = [
  [""],
  ["audit"],
  ["notify"],
  ["breakers"],
  ["workspace"],
  ["jobs"],
  ["approvals"],
  ["sandbox"],
  ["guard"],
  ["effects"],
  ["checks"],
  ["landing"],
  ["service"],
  ["runners"],
  ["worker"],
  ["admin"],
];

const PURE_BUILT_INS = ["node:path", "node:crypto", "node:util"];
const IMPURE =
  /\bDate\.now\b|\bnew Date\(\)|\bMath\.random\b|\brandom(Bytes|UUID|Int)\b|\bset(Timeout|Interval)\(|\bprocess\.(env|cwd|pid|hrtime)\b/;
const IMPORT = /(?:^import |^(?:import|export|\})[^"\n]* from |\bimport\(\s*)"([^"]+)"/gm;

const root = process.argv[2] ?? "src";

/** The top folder of a file, and the folder below that. */
function foldersOf(file) {
  const [top, inner = ""] = relative(root, dirname(file)).split(sep);
  return { top, inner };
}

function rowOf(layers, folder) {
  return layers.findIndex((row) => row.includes(folder));
}

function pointsDown(from, to) {
  if (from.top !== to.top) return rowOf(LAYERS, to.top) < rowOf(LAYERS, from.top);
  if (from.top !== "supervisor" || from.inner === to.inner) return true;
  return rowOf(SUPERVISOR_LAYERS, to.inner) < rowOf(SUPERVISOR_LAYERS, from.inner);
}

function* problemsOf(file) {
  const text = readFileSync(file, "utf8");
  const from = foldersOf(file);
  const isCore = from.top === "core";
  const row = from.top === "supervisor" ? rowOf(SUPERVISOR_LAYERS, from.inner) : rowOf(LAYERS, from.top);
  if (row < 0) yield "is in no layer";
  if (isCore && IMPURE.test(text)) yield `uses ${IMPURE.exec(text)[0]} in the pure core`;
  for (const [, target] of text.matchAll(IMPORT)) {
    const isOwnCode = target.startsWith(".") && target.endsWith(".ts");
    if (isOwnCode && !pointsDown(from, foldersOf(join(dirname(file), target))))
      yield `imports ${target}, which is not below it`;
    if (target === "node:child_process" && from.top !== "host") yield "spawns outside host/";
    if (isCore && target.startsWith("node:") && !PURE_BUILT_INS.includes(target))
      yield `imports ${target} in the pure core`;
  }
}

const files = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"));
const problems = files.flatMap((name) =>
  [...problemsOf(join(root, name))].map((problem) => `${join(root, name)} ${problem}`),
);
console.log(problems.join("\n") || `Imports point down in all ${files.length} files.`);
process.exitCode = problems.length > 0 ? 1 : 0;
