#!/usr/bin/env node
// The `belay` command. Compiling is the largest cost of its start, and Node 20 keeps no compile cache, so a bundle is
// loaded with the cache that the build left beside it. V8 ignores a cache from another of its versions.
const { existsSync, readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const [command, agent = "-"] = process.argv.slice(2);
const isHook = command === "hook" && !agent.startsWith("-") && !process.argv.includes("--help");
const filename = `${__dirname}/${isHook ? "hook" : "main"}.cjs`;
const cache = `${filename}.cache`;
// The bundle is ASCII, and is one function, so that its text need be neither decoded nor copied.
const source = readFileSync(filename, "latin1");
const script = new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });

// For scripts/warm.cjs.
module.exports = { script, cache };
script.runInThisContext()(require, __dirname);
