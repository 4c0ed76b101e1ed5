import { join } from "node:path";
import { build } from "esbuild";

/** Imports names from the source, for a benchmark of something that the package does not export. */
export async function importSource(exports) {
  const outfile = join(import.meta.dirname, "../node_modules/.cache/belay-bench.mjs");
  const contents = Object.entries(exports)
    .map(([name, file]) => `export { ${name} } from "../src/${file}";`)
    .join("\n");
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
  });
  return import(outfile);
}
