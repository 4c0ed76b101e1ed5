// npm run simulate -- [--seeds COUNT] [--from SEED] [--mutant NAME]; or --seed SEED, which prints that run's history.
import { parseArgs } from "node:util";
import { describeFailure, loadSimulator } from "./bundle.mjs";
import { MUTANTS } from "./mutants.mjs";

const text = { type: "string" };
const { seed, seeds, from, mutant } = parseArgs({
  options: { seed: text, seeds: text, from: text, mutant: text },
}).values;
const [first, count] = (seed === undefined ? [from ?? 1, seeds ?? 1000] : [seed, 1]).map(Number);
if (!Number.isInteger(first) || !(count >= 1)) throw new Error("--seed, --seeds and --from take whole numbers.");
if (mutant && !MUTANTS[mutant]) throw new Error(`--mutant takes one of: ${Object.keys(MUTANTS).join(", ")}.`);

const simulator = await loadSimulator(mutant ? MUTANTS : {});
process.on("exit", simulator.close).on("SIGINT", () => process.exit(130));
let failed = 0;
for (let each = first; each < first + count; each++) {
  const { failure, history } = await simulator.run(each, mutant);
  if (seed !== undefined) console.log(history.join("\n"));
  if (!failure) continue;
  failed++;
  console.log(`${describeFailure(each, failure)}${mutant ? ` --mutant ${mutant}` : ""}`);
}
console.log(`${count - failed} of ${count} seeds passed.`);
process.exitCode = failed > 0 ? 1 : 0;
