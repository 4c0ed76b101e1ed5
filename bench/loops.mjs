// Scores `belay replay --signals loops` on labelled runs: node bench/loops.mjs runs.jsonl.gz
import { execFileSync } from "node:child_process";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { BELAY, readRuns } from "./measure.mjs";

const runs = readRuns(process.argv[2]);
const file = resolve(process.argv[2]);

function stoppedBy(...flags) {
  // Away from any project, so that the defaults apply.
  const output = execFileSync(process.execPath, [BELAY, "replay", file, "--json", ...flags], {
    cwd: tmpdir(),
    maxBuffer: Infinity,
  });
  return new Set(JSON.parse(output).runs.flatMap(({ id, signal }) => (signal ? [id] : [])));
}

/** A cycle of one to four steps, identical in call and result, six times over. */
function hasHardLoop({ steps }) {
  const keys = steps.map((step) => `${step.input_hash} ${step.output_hash}`);
  return [1, 2, 3, 4].some((period) =>
    keys
      .map((key, index) => Number(key === keys[index - period]))
      .join("")
      .includes("1".repeat(period * 5)),
  );
}

const coding = runs.filter(({ source }) => source !== "intercode-bash");
const successful = coding.filter(({ resolved }) => resolved);
const score = (name, some, stopped) =>
  console.log(`${name}: ${some.filter(({ id }) => stopped.has(id)).length} of ${some.length} stopped`);
const loops = stoppedBy("--signals", "loops");
score("Successful coding runs", successful, loops);
score(
  "Failed coding runs",
  coding.filter(({ resolved }) => !resolved),
  loops,
);
score("Hard loops", runs.filter(hasHardLoop), loops);
score("Successful coding runs, default budget", successful, stoppedBy("--signals", "tokens,time"));
score(
  "Successful coding runs, standard budget",
  successful,
  stoppedBy("--signals", "tokens,time", "--tokens", "100k", "--time", "120s"),
);
