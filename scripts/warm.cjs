// Runs one `belay` command, then saves what V8 compiled for it. The build calls this for the commands that run most often.
const { writeFileSync } = require("node:fs");
const { scripts } = require("../dist/belay.cjs");

process.on("exit", () => {
  for (const [file, script] of scripts) writeFileSync(file, script.createCachedData());
});
