import { chmodSync, existsSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { homeOf } from "../../src/host/home.ts";
import { BELAY, makeProject } from "../kit/project.ts";

/** V8 rejects the build's cache under another flag, exactly as another version of it does. */
const OTHER_NODE = ["--no-opt"];
const REPORTER = `const { script } = require(${JSON.stringify(BELAY)});
process.on("exit", () => console.error(script.cachedDataRejected ? "compiled" : "cached"));`;

function cacheProject(env = {}) {
  const project = makeProject({ files: { "../report.cjs": REPORTER } });
  Object.assign(project.env, env);
  const folder = join(homeOf(project.env), "compile-cache");
  return {
    ...project,
    folder,
    files: () => readdirSync(folder).map((name) => join(folder, name)),
    /** Runs a command, and says how it was loaded. */
    async start(flags, args = ["status", "--json"]) {
      const { code, stderr } = await project.exec([process.execPath, ...flags, "../report.cjs", ...args]);
      expect(code, stderr).toBe(0);
      return stderr.trim();
    },
  };
}

describe("the compile cache", () => {
  it("is the build's own under the Node that built it, and nothing is written", async () => {
    const { start, folder } = cacheProject();
    expect({ loaded: await start([]), written: existsSync(folder) }).toEqual({ loaded: "cached", written: false });
  });

  it.each([{}, { BELAY_HOME: undefined }])(
    "is kept in Belay's home for another Node, for its owner only",
    async (env) => {
      const { start, folder, files } = cacheProject(env);
      expect(await start(OTHER_NODE)).toBe("compiled");
      expect(await start(OTHER_NODE)).toBe("cached");
      expect(await start([])).toBe("cached");
      const modeOf = (path) => statSync(path).mode & 0o777;
      expect({ folder: modeOf(folder), files: files().map(modeOf) }).toEqual({ folder: 0o700, files: [0o600] });
    },
  );

  it("is not used if others could have written it", async () => {
    const { start, files } = cacheProject();
    await start(OTHER_NODE);
    chmodSync(files()[0], 0o666);
    expect(await start(OTHER_NODE)).toBe("compiled");
    expect(await start(OTHER_NODE)).toBe("cached");
  });

  it("is made again if V8 rejects it, and old ones are then removed", async () => {
    const { start, folder, files } = cacheProject();
    await start(OTHER_NODE);
    const [file] = files();
    writeFileSync(file, "not a cache");
    writeFileSync(join(folder, "old"), "");
    utimesSync(join(folder, "old"), 0, 0);
    expect(await start(OTHER_NODE)).toBe("compiled");
    expect({ loaded: await start(OTHER_NODE), files: files() }).toEqual({ loaded: "cached", files: [file] });
  });

  it("stops being rewritten after ten starts", async () => {
    const { start, files } = cacheProject();
    for (let count = 0; count < 10; count++) await start(OTHER_NODE);
    const { ino, mtimeMs } = statSync(files()[0]);
    await start(OTHER_NODE);
    expect(statSync(files()[0])).toMatchObject({ ino, mtimeMs });
  });

  it("makes no home for a command that needs none", async () => {
    const { start, env } = cacheProject();
    await start(OTHER_NODE, ["--version"]);
    expect(existsSync(env.BELAY_HOME)).toBe(false);
  });
});
