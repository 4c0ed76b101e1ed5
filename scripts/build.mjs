// Bundles the command, in parts that load on demand: shell hooks pay for every byte that it starts with.

import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { compileFunction } from "node:vm";
import { build, transform } from "esbuild";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const { metafile, outputFiles } = await build({
  entryPoints: { main: "src/cli/main.ts", hook: "src/hook/main.ts" },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  format: "esm",
  mainFields: ["module", "main"],
  splitting: true,
  external: Object.keys(manifest.dependencies),
  metafile: true,
  write: false,
});

// esbuild splits only ES modules, and Node starts CommonJS faster, so each part is converted.
for (const { path, text } of outputFiles) {
  const options = {
    format: "cjs",
    target: "node20.20",
    supported: { "dynamic-import": false },
    minifyWhitespace: true,
  };
  const { code } = await transform(text, options);
  writeFileSync(path, code);
  const { cachedData } = compileFunction(code, ["module", "require", "__dirname"], {
    filename: basename(path),
    produceCachedData: true,
  });
  writeFileSync(`${path}.cache`, cachedData);
}
copyFileSync("scripts/launcher.cjs", "dist/belay.cjs");
copyFileSync("scripts/relay.sh", "dist/relay.sh");

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const notices = [...bundled].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n\n`));
