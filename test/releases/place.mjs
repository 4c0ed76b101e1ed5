import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";

export const STORES = join(import.meta.dirname, "../fixtures/stores");
const BELAY = join(import.meta.dirname, "../../dist/belay.cjs");

/** A store holds absolute paths, so it is written and read with `folder` mounted at /srv. Gives the command's JSON. */
export function belayIn(folder) {
  const mount = [
    "--dev-bind",
    "/",
    "/",
    "--bind",
    folder,
    "/srv",
    "--chdir",
    "/srv/shop",
    "--unshare-uts",
    "--hostname",
    "example",
  ];
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: "/srv", BELAY_HOME: "/srv/state" };
  return ([command, ...args], more = {}) => {
    const own = args.includes("--") ? args.indexOf("--") : args.length;
    const argv = [...mount, process.execPath, BELAY, command, ...args.toSpliced(own, 0, "--json")];
    const { stdout, stderr } = spawnSync("bwrap", argv, { env: { ...env, ...more }, encoding: "utf8" });
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  };
}
