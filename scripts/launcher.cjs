#!/usr/bin/env node
// The `belay` command. Compiling is the largest cost of its start, and Node 20 keeps no compile cache, so a bundle is
// loaded with the cache that the build left beside it. V8 rejects a cache from another of its versions, or one made
// under other flags. The launcher then keeps a cache for this Node in Belay's home, which no sandboxed job can write.
const fs = require("node:fs");
const { Script } = require("node:vm");

/** The build puts a digest of the bundles here. V8 itself tells one source from another only by its length. */
const BUILD = "{build}";
/** A start compiles only the code that it runs, so this many starts each add theirs to a kept cache. */
const LEARNING_STARTS = 10;
const KEEP_MS = 30 * 86_400_000;

/** The same folder as `homeOf` in src/host/home.ts, which is inside the bundle that is not loaded yet. */
function belayHome({ BELAY_HOME, XDG_STATE_HOME, HOME }) {
  return BELAY_HOME || `${XDG_STATE_HOME || `${HOME || require("node:os").homedir()}/.local/state`}/belay`;
}

/** Tells sets of flags apart. Loading `node:crypto` for this would slow every start. */
function checksum(text) {
  let sum = 0;
  for (const char of text) sum = (sum * 31 + char.codePointAt(0)) >>> 0;
  return sum.toString(16);
}

function keptCacheName(bundle) {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv.filter((word) => word.startsWith("--"))];
  return [bundle, BUILD, process.version, process.arch, checksum(flags.join(" "))].join("-");
}

/** A kept file is V8's data, and then one byte that counts the starts which added to it. Null if it cannot be used. */
function readKeptCache(file) {
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    // A cache is code that will run, so it must be this user's alone. Under `sudo` the home may be another's.
    if (!stats || stats.uid !== process.getuid() || (stats.mode & 0o077) !== 0) return null;
    const bytes = fs.readFileSync(file);
    return bytes.length > 1 ? { data: bytes.subarray(0, -1), starts: bytes.at(-1) } : null;
  } catch {
    return null;
  }
}

/** The file appears whole or not at all, since V8 does not check what it is given. */
function writeKeptCache(folder, file, script, starts) {
  const temp = `${file}.${process.pid}.tmp`;
  try {
    // Not recursive: a command that has no use for a home, such as `--help`, must not leave one behind.
    if (!fs.existsSync(folder)) fs.mkdirSync(folder, { mode: 0o700 });
    if (fs.statSync(folder).uid !== process.getuid()) return;
    if (starts === 1) removeOldCaches(folder);
    const bytes = Buffer.concat([script.createCachedData(), Buffer.of(starts)]);
    fs.writeFileSync(temp, bytes, { mode: 0o600, flag: "wx", flush: true });
    fs.renameSync(temp, file);
  } catch {
    // The home is absent, full or read-only. The next start is only slower.
  }
}

/** Each upgrade of Belay or of Node leaves some behind. One that is still in use is simply made again. */
function removeOldCaches(folder) {
  for (const name of fs.readdirSync(folder)) {
    const file = `${folder}/${name}`;
    if (Date.now() - fs.statSync(file).mtimeMs > KEEP_MS) fs.rmSync(file);
  }
}

function readBuiltCache(file) {
  return fs.existsSync(file) ? fs.readFileSync(file) : undefined;
}

const [command, agent = "-"] = process.argv.slice(2);
const isHook = command === "hook" && !agent.startsWith("-") && !process.argv.includes("--help");
const bundle = isHook ? "hook" : "main";
const filename = `${__dirname}/${bundle}.cjs`;
// The code that runs a job would double the cache, and so slow the commands that scripts call in loops.
const runsJobs = /^(run|resume|worker|serve|land|rollback)$/.test(command);
const builtFile = `${filename}${runsJobs ? ".jobs" : ""}.cache`;
const keptFolder = `${belayHome(process.env)}/compile-cache`;
const keptFile = `${keptFolder}/${keptCacheName(bundle)}`;

const kept = readKeptCache(keptFile);
const cachedData = kept?.data ?? readBuiltCache(builtFile);
// The bundle is ASCII, and is one function, so that its text need be neither decoded nor copied.
const script = new Script(fs.readFileSync(filename, "latin1"), { filename, cachedData });

const isLearning = kept !== null && kept.starts < LEARNING_STARTS;
if (script.cachedDataRejected || isLearning) {
  const starts = script.cachedDataRejected ? 1 : kept.starts + 1;
  process.once("exit", () => writeKeptCache(keptFolder, keptFile, script, starts));
}

/** Each script by the file of its built cache, for scripts/warm.cjs. */
const scripts = new Map([[builtFile, script]]);
const loaded = new Map();

/** Every command that reads settings needs these two packages, so they have built caches too. */
function requireCached(name) {
  if (name !== "./zod.cjs" && name !== "./yaml.cjs") return require(name);
  if (loaded.has(name)) return loaded.get(name).exports;
  const file = `${__dirname}/${name.slice(2)}`;
  const cache = `${file}.cache`;
  const source = `(function (exports, require, module) {${fs.readFileSync(file, "latin1")}\n})`;
  const compiled = new Script(source, { filename: file, cachedData: readBuiltCache(cache) });
  const entry = { exports: {} };
  scripts.set(cache, compiled);
  loaded.set(name, entry);
  compiled.runInThisContext()(entry.exports, require, entry);
  return entry.exports;
}

module.exports = { script, scripts };
script.runInThisContext()(Object.assign(requireCached, require), __dirname);
