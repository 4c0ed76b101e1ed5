import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const root = join(here, "../..");

/**
 * Loads the simulator and the supervisor as one script, in which a dynamic import waits for no file and so cannot change
 * the order of events. `run` takes a seed, and the name of one of `mutants` to turn on.
 */
export async function loadSimulator(mutants = {}) {
  const { outputFiles } = await build({
    entryPoints: [join(here, "simulate.ts")],
    bundle: true,
    write: false,
    platform: "node",
    format: "cjs",
    mainFields: ["module", "main"],
    external: ["@photostructure/sqlite", "pg", "graphile-worker", "@pydantic/genai-prices"],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": JSON.stringify(import.meta.url) },
    plugins: [standingIn, mutating(mutants)],
  });
  const [module, chosen] = [{ exports: {} }, { name: undefined }];
  const script = compileFunction(outputFiles[0].text, ["module", "require", "chosenMutant"], { filename: "simulator" });
  script(module, createRequire(import.meta.url), chosen);
  const stage = await module.exports.openStage();
  return {
    run(seed, mutant) {
      chosen.name = mutant;
      return module.exports.simulate(stage, seed);
    },
    close: stage.close,
  };
}

export function describeFailure(seed, { check, text }) {
  return `Seed ${seed} fails the check "${check}". ${text}\nRepeat it with: npm run simulate -- --seed ${seed}`;
}

/** By folder and import: the simulator's file that takes its place. */
const STAND_INS = {
  "src/store ./sqlite.ts": "connection.ts",
  "src/supervisor/landing ./check-commit.ts": "checks.ts",
  "src/supervisor/sandbox ../../host/workspace-copy.ts": "waits.ts",
  "src/supervisor/guard node:timers/promises": "waits.ts",
};

const standingIn = {
  name: "standing in",
  setup: (bundler) =>
    bundler.onResolve({ filter: /./ }, ({ resolveDir, path }) => {
      const standIn = STAND_INS[`${relative(root, resolveDir)} ${path}`];
      return standIn ? { path: join(here, standIn) } : null;
    }),
};

function mutating(mutants) {
  const patched = new Map();
  for (const [name, { file, from, to }] of Object.entries(mutants)) {
    const path = join(root, file);
    const parts = (patched.get(path) ?? readFileSync(path, "utf8")).split(from);
    if (parts.length !== 2) throw new Error(`The mutant "${name}" needs this exactly once in ${file}: ${from}`);
    patched.set(path, parts.join(to.replace("BROKEN", `(chosenMutant.name === "${name}")`)));
  }
  const load = ({ path }) => (patched.has(path) ? { contents: patched.get(path), loader: "ts" } : null);
  return { name: "mutating", setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) };
}
