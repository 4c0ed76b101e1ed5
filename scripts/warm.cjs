// Runs one `belay` command, then saves what V8 compiled for it. The build calls this for the commands that hooks run.
const { writeFileSync } = require("node:fs");
const { script, builtFile } = require("../dist/belay.cjs");

process.on("exit", () => writeFileSync(builtFile, script.createCachedData()));
