// Imports point down through the layers, the core stays pure, and only the host spawns. Biome finds cycles.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const LAYERS = [
  ["core"],
  ["config", "store", "agents", "host"],
  ["supervisor", "analysis"],
  ["server"],
  ["cli", "hook", "sdk"],
];
const PURE_BUILT_INS = ["node:path", "node:crypto", "node:util"];
const IMPURE =
  /\bDate\.now\b|\bnew Date\(\)|\bMath\.random\b|\brandom(Bytes|UUID|Int)\b|\bset(Timeout|Interval)\(|\bprocess\.(env|cwd|pid|hrtime)\b/;

const root = process.argv[2] ?? "src";
const folderOf = (path) => relative(root, path).split(sep)[0];
const layerOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

function* problemsOf(file) {
  const text = readFileSync(file, "utf8");
  const from = folderOf(file);
  if (layerOf(from) < 0) yield "is in no layer";
  if (from === "core" && IMPURE.test(text)) yield `uses ${IMPURE.exec(text)[0]} in the pure core`;
  for (const [, target] of text.matchAll(/(?:^import |^(?:import|export|\})[^"\n]* from |\bimport\()"([^"]+)"/gm)) {
    const to = target.startsWith(".") ? folderOf(join(dirname(file), target)) : from;
    if (to !== from && layerOf(to) >= layerOf(from)) yield `imports ${target}, which is not below it`;
    if (target === "node:child_process" && from !== "host") yield "spawns outside host/";
    if (from === "core" && target.startsWith("node:") && !PURE_BUILT_INS.includes(target))
      yield `imports ${target} in the pure core`;
  }
}

const files = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"));
const problems = files.flatMap((name) =>
  [...problemsOf(join(root, name))].map((problem) => `${join(root, name)} ${problem}`),
);
console.log(problems.join("\n") || `Imports point down in all ${files.length} files.`);
process.exitCode = problems.length > 0 ? 1 : 0;
