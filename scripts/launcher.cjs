#!/usr/bin/env node
// The `belay` command. Compiling is the largest cost of its start, and Node 20 keeps no compile cache, so the bundle's
// parts are loaded with the caches that the build left beside them. V8 ignores a cache from another of its versions.
const { readFileSync } = require("node:fs");
const { compileFunction } = require("node:vm");

const parts = new Map();

function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!parts.has(name)) {
    const part = { exports: {} };
    const filename = __dirname + name.slice(1);
    const options = { filename, cachedData: readFileSync(`${filename}.cache`) };
    parts.set(name, part);
    compileFunction(readFileSync(filename, "utf8"), ["module", "require", "__dirname"], options)(part, load, __dirname);
  }
  return parts.get(name).exports;
}

const [command, agent = "-"] = process.argv.slice(2);
load(command === "hook" && !agent.startsWith("-") && !process.argv.includes("--help") ? "./hook.cjs" : "./main.cjs");
