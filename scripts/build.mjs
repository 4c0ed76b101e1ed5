// Bundles the library and the command, and saves the command's compiled code, so that it starts sooner.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { build } from "esbuild";
import { buildDashboard } from "./dashboard.mjs";

/** Few commands need these packages, so each is a file of its own, which the other commands never read. */
const ON_DEMAND = {
  zod: "zod",
  yaml: "yaml",
  metrics: "prom-client",
  acorn: "acorn",
  toml: "smol-toml",
  width: "string-width",
};

const LIBRARY = ["index", "langgraph", "ai"];

const SQLITE = "@photostructure/sqlite";

/** Bundles the JavaScript of the SQLite binding, which finds the native part from its installed folder. */
const sqliteBinding = {
  name: SQLITE,
  setup(esbuild) {
    const path = createRequire(import.meta.url).resolve(SQLITE);
    // `require.resolve` would load Node's resolver for ES modules.
    const prelude = `const __dirname = require.resolve.paths("${SQLITE}")
      .map((folder) => folder + "/${SQLITE}/dist").find(require("node:fs").existsSync);`;
    esbuild.onResolve({ filter: /^@photostructure\/sqlite$/ }, ({ kind }) =>
      kind === "import-statement" ? { path } : null,
    );
    esbuild.onLoad({ filter: /@photostructure\/sqlite\// }, () => ({ contents: prelude + readFileSync(path, "utf8") }));
  },
};

/** Commander loads `node:child_process` at once, for subcommands that are programs of their own. Belay has none. */
const commanderWithoutSpawning = {
  name: "commander",
  setup(esbuild) {
    const path = join(dirname(createRequire(import.meta.url).resolve("commander")), "lib/command.js");
    const original = readFileSync(path, "utf8");
    const contents = original.replace("require('node:child_process')", "undefined");
    if (contents === original) throw new Error(`The patch in scripts/build.mjs no longer matches ${path}. Update it.`);
    esbuild.onLoad({ filter: /commander\/lib\/command\.js$/ }, () => ({ contents }));
  },
};

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const inputs = [];

async function bundle(options) {
  const { metafile, outputFiles } = await build({
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node20.20",
    format: "cjs",
    supported: { "dynamic-import": false },
    mainFields: ["module", "main"],
    minifyWhitespace: true,
    minifySyntax: true,
    metafile: true,
    write: false,
    ...options,
  });
  // The launcher reads a bundle as ASCII, but esbuild leaves other characters in regular expressions as they are.
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  for (const { path, text } of outputFiles) writeFileSync(path, text.replace(/[\x80-\uffff]/g, escaped));
  inputs.push(...Object.keys(metafile.inputs));
}

/** The library's three entries share their chunks, so that there is one `BelayError` and one current job. */
async function bundleLibrary() {
  const { metafile } = await build({
    entryPoints: LIBRARY.map((name) => `src/sdk/${name}.ts`),
    outdir: "dist",
    bundle: true,
    splitting: true,
    // They stay beside the entries, where `__dirname` finds the relay script.
    chunkNames: "library-[hash]",
    platform: "node",
    target: "node20.20",
    format: "esm",
    mainFields: ["module", "main"],
    external: [...Object.keys(dependencies), ...Object.keys(peerDependencies)],
    define: { __dirname: "import.meta.dirname" },
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
    metafile: true,
  });
  inputs.push(...Object.keys(metafile.inputs));
}

/** Ships only the declarations that the entries lead to. */
function writeDeclarations() {
  const all = mkdtempSync(join(tmpdir(), "belay-types-"));
  const compiler = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin/tsc");
  const flags = [
    "--noEmit",
    "false",
    "--noCheck",
    "--declaration",
    "--emitDeclarationOnly",
    "--rootDir",
    "src",
    "--outDir",
    all,
  ];
  execFileSync(process.execPath, [compiler, ...flags], { stdio: "inherit" });
  const needed = new Set(LIBRARY.map((name) => `sdk/${name}.d.ts`));
  for (const name of needed) {
    const text = readFileSync(join(all, name), "utf8").replace(/(from "\.[^"]+)\.ts"/g, '$1.js"');
    for (const [, path] of text.matchAll(/from "(\.[^"]+)\.js"/g)) needed.add(join(dirname(name), `${path}.d.ts`));
    mkdirSync(dirname(`dist/types/${name}`), { recursive: true });
    writeFileSync(`dist/types/${name}`, text);
  }
  rmSync(all, { recursive: true });
}

/** The launcher names the caches that it keeps after the bundles' content. */
function writeLauncher() {
  const digest = createHash("sha256").update(readFileSync("dist/main.cjs")).update(readFileSync("dist/hook.cjs"));
  const launcher = readFileSync("scripts/launcher.cjs", "utf8").replace("{build}", digest.digest("hex").slice(0, 16));
  writeFileSync("dist/belay.cjs", launcher, { mode: 0o755 });
}

/** An `.mjs` file in an agent's folder runs inside that agent's CLI, so it is shipped as it is. */
function copyPlugins() {
  const plugins = readdirSync("src/agents", { recursive: true }).filter((path) => path.endsWith(".mjs"));
  for (const path of plugins) copyFileSync(join("src/agents", path), join("dist", basename(path)));
}

function warmCaches() {
  const home = mkdtempSync(join(tmpdir(), "belay-build-"));
  const input = JSON.stringify({ session_id: "warm", cwd: home, hook_event_name: "SessionStart" });
  const options = { cwd: home, env: { HOME: home, BELAY_HOME: join(home, "state") }, input, stdio: "pipe" };
  const run = (script, ...args) => execFileSync(process.execPath, [resolve(script), ...args], options);
  run("scripts/warm.cjs", "hook", "claude");
  run("scripts/warm.cjs", "breaker", "check", "--context", "warm");
  run("dist/belay.cjs", "submit", "--", "true");
  run("scripts/warm.cjs", "status");
  writeFileSync(join(home, "belay.yaml"), "checks: ['true']\nlanes:\n  a: { agent: command, command: [a] }\n");
  // How this job ends does not matter, so a machine without git or a sandbox can still build.
  const repository = "git init -q && git add belay.yaml && git -c user.name=a -c user.email=a@localhost commit -qm a";
  const job = '"$0" "$1" run --worktree -- touch b';
  const env = { ...options.env, PATH: process.env.PATH };
  spawnSync("sh", ["-c", `${repository} && ${job}`, process.execPath, resolve("scripts/warm.cjs")], {
    ...options,
    env,
  });
  // That also ends the supervisor which the hook has started. The folder is moved first, since it may still be writing there.
  renameSync(home, `${home}.old`);
  rmSync(`${home}.old`, { recursive: true });
}

function licences() {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
  });
  return notices.join(`\n${"-".repeat(80)}\n\n`);
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
await bundle({ entryPoints: ON_DEMAND });
const alias = Object.fromEntries(Object.entries(ON_DEMAND).map(([file, name]) => [name, `./${file}.cjs`]));
const launched = {
  alias,
  external: [...Object.keys(dependencies), ...Object.values(alias)],
  plugins: [sqliteBinding, commanderWithoutSpawning],
  banner: { js: "(function (require, __dirname) {" },
  footer: { js: "})" },
};
await bundle({ ...launched, entryPoints: { main: "src/cli/main.ts" } });
// A hook never prints a stack trace, so it can do without names.
// Nor does it replay, so the agents' readers of past transcripts are left out.
const external = [...launched.external, "./history.ts"];
await bundle({ ...launched, external, entryPoints: { hook: "src/hook/main.ts" }, minifyIdentifiers: true });
await bundleLibrary();
inputs.push(...(await buildDashboard()));
writeDeclarations();
writeLauncher();
copyFileSync("scripts/relay.sh", "dist/relay.sh");
for (const name of ["listen.cjs", "outside.cjs"]) copyFileSync(`src/host/sandbox/${name}`, `dist/${name}`);
copyPlugins();
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", licences());
warmCaches();
