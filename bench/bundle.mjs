import { join } from "node:path";
import { build } from "esbuild";

/** Imports names that the package does not export, from the source. `replaced` gives other text for some of its files. */
export async function importSource(exports, replaced = {}) {
  const outfile = join(import.meta.dirname, "../node_modules/.cache/belay-bench.mjs");
  const contents = Object.entries(exports)
    .map(([name, file]) => `export { ${name} } from "../src/${file}";`)
    .join("\n");
  function setup(esbuild) {
    for (const [file, text] of Object.entries(replaced))
      esbuild.onLoad({ filter: new RegExp(`/src/${file}$`) }, () => ({ contents: text }));
  }
  return bundleAndImport(contents, setup, outfile);
}

/** The kit registers its clean-ups with the test runner. Here they are kept for `cleanUp`, the latest first. */
const IN_PLACE_OF_VITEST = `
const cleanUps = [];
export const onTestFinished = (work) => cleanUps.unshift(work);
export async function cleanUp() {
  for (const work of cleanUps.splice(0)) await work();
}
export const onTestFailed = () => {};
export const describe = undefined;
export const it = undefined;`;

/** Imports one name from the tests' kit, and `cleanUp`, which removes what the kit has made so far. */
export async function importTestKit(name, file) {
  // As deep as test/kit, since the kit finds the repository from its own place.
  const outfile = join(import.meta.dirname, "../node_modules/.cache/belay-bench-kit.mjs");
  const contents = `export { ${name} } from "../test/kit/${file}"; export { cleanUp } from "vitest";`;
  function setup(esbuild) {
    esbuild.onResolve({ filter: /^vitest$/ }, ({ path }) => ({ path, namespace: "replaced" }));
    esbuild.onLoad({ filter: /^vitest$/, namespace: "replaced" }, () => ({ contents: IN_PLACE_OF_VITEST }));
  }
  return bundleAndImport(contents, setup, outfile);
}

async function bundleAndImport(contents, setup, outfile) {
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    plugins: [{ name: "replaced", setup }],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
  });
  return import(outfile);
}
