// Counts how often a worker would be interrupted in successful runs: node bench/questions.mjs runs.jsonl.gz
import { execFileSync } from "node:child_process";
import { tmpdir } from "node:os";
import { BELAY, readRuns } from "./measure.mjs";

const CUT_CHARS = 2000;

const commands = readRuns(process.argv[2])
  .filter(({ source, resolved }) => source === "mini-gemini3" && resolved)
  .flatMap(({ steps }) => steps.filter(({ kind, command }) => kind === "shell" && command.length < CUT_CHARS));
const input = commands.map(({ command }) => JSON.stringify({ command })).join("\n");
const output = execFileSync(process.execPath, [BELAY, "explain", "--batch", "--workspace", "/testbed"], {
  input,
  cwd: tmpdir(),
  maxBuffer: Infinity,
});
const interrupted = output
  .toString()
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))
  .filter(({ verdict }) => verdict !== "allow");
for (const { grade, verdict, reason } of interrupted) console.log(grade, verdict, JSON.stringify(reason));
console.log(`Interrupted ${interrupted.length} times in ${commands.length} commands.`);
