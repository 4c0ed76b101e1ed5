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
