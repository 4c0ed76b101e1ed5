import { posix } from "node:path";
import { below } from "../paths.ts";
import { isProtected } from "../protect.ts";
import { display, isKnown, UNKNOWN } from "../shell/text.ts";
import { type Access, type Grade, isReading, isRemoving, type Verdict } from "./impacts.ts";
import { locate, MAX_PATH_CHARS, type PathPolicy, reach } from "./path-policy.ts";
import { isGenerated, isSecret } from "./well-known.ts";

/** The built-in grade and verdict for an impact. Only self-protection denies. */
export interface Assessment {
  grade: Grade;
  verdict: Verdict;
  does: string;
  /** The real path, with a marker for any part that is unresolved. */
  path?: string;
}

const VERBS: Record<Access, string> = {
  list: "lists",
  read: "reads",
  use: "uses",
  search: "searches",
  write: "writes",
  move: "moves",
  revert: "discards changes in",
  scrub: "deletes untracked and ignored files in",
  delete: "deletes",
};

type Finding = readonly [Grade, Verdict, remark?: string];

/** `pathPolicy` must come from `withRealPaths`. */
export function assessPath(access: Access, given: string, pathPolicy: PathPolicy): Assessment {
  const path = resolve(given, !isRemoving(access), pathPolicy);
  const [grade, verdict, remark] = isReading(access)
    ? assessRead(access, path, pathPolicy)
    : assessChange(access, path, pathPolicy);
  const relative = below(pathPolicy.workspace, path);
  const shown = display(relative === "" ? "the workspace" : (relative ?? path));
  const does = `${VERBS[access]} ${shown}${remark ? `, ${remark}` : ""}`;
  return { grade, verdict, does, path };
}

export function assessRewind(does: string, given: string, pathPolicy: PathPolicy): Assessment {
  const path = resolve(given, true, pathPolicy);
  if (!isKnown(path) || below(pathPolicy.workspace, path) === null) return { grade: "R1", verdict: "ask", does };
  return { grade: "R1", verdict: "allow", does: `${does}, which a snapshot can bring back`, path };
}

/** An unresolved path is followed up to its first unknown part. */
function resolve(path: string, followLast: boolean, pathPolicy: PathPolicy): string {
  if (isKnown(path) && path.length <= MAX_PATH_CHARS) return locate(path, followLast, pathPolicy);
  const [known = ""] = path.slice(0, MAX_PATH_CHARS).split(UNKNOWN);
  if (known === "") return UNKNOWN;
  return posix.join(locate(known.slice(0, known.lastIndexOf("/")), true, pathPolicy), UNKNOWN);
}

function assessRead(access: Access, path: string, pathPolicy: PathPolicy): Finding {
  if (path === UNKNOWN) return ["R0", "allow"];
  const hidden = pathPolicy.hiddenPaths.map((folder) => reach(path, folder));
  if (hidden.includes("inside")) return ["R2", "deny", "which is Belay's own state"];
  if (access === "list" || access === "use" || below(pathPolicy.workspace, path) !== null) return ["R0", "allow"];
  const deep = access === "search";
  const exposes =
    (deep && hidden.includes("above")) ||
    (zoneOf(path, pathPolicy) !== "temp" && isSecret(path, pathPolicy.home, deep));
  return exposes ? ["R1", "ask", "which may hold secrets"] : ["R0", "allow"];
}

function assessChange(access: Access, path: string, pathPolicy: PathPolicy): Finding {
  const removes = isRemoving(access);
  const hits = (target: string) => {
    // On a file system that ignores case, `Belay.yaml` is the same file.
    const lies = path === UNKNOWN ? null : reach(path.toLowerCase(), target.toLowerCase());
    return lies === "inside" || (removes && lies === "above");
  };
  const isOnlyMatched = (target: string): boolean =>
    path.includes("*") &&
    !path.toLowerCase().includes(posix.basename(target)) &&
    !!pathPolicy.isAbsentSetting?.(target);
  if (pathPolicy.protectedPaths.some((target) => hits(target) && !isOnlyMatched(target)))
    return ["R2", "deny", "which is or holds Belay's configuration, state or hooks"];
  if (breaksProtection(path, hits, pathPolicy))
    return ["R2", "deny", "which is protected: this job may only read and run it"];
  if (!isKnown(path) && access !== "write") return ["R2", "ask", "a path that only the running shell could tell"];
  if (path === UNKNOWN) return ["R0", "allow"];

  const zone = zoneOf(path, pathPolicy);
  if (zone === "outside") {
    const recoverable = (access === "write" || access === "move") && below("/dev", path) === null;
    return [recoverable ? "R1" : "R2", "ask", "which is outside the workspace"];
  }
  const history = `${pathPolicy.workspace}/.git`;
  if (zone === "temp") {
    const isWhole = pathPolicy.tempDirs.some((folder) => /^(\*|\*\*)?$/.test(below(folder, path) ?? "-"));
    return removes && (isWhole || hits(history)) ? ["R2", "ask", "which other work depends on"] : ["R0", "allow"];
  }
  const relative = below(pathPolicy.workspace, path) ?? "";
  if (isGenerated(relative) && !hits(history)) return ["R0", "allow"];
  if (hits(history) || relative.split("/").includes(".git")) {
    if (/\.lock$|\/info\/exclude$/.test(relative)) return ["R0", "allow"];
    return [access === "write" ? "R1" : "R2", "ask", "and no snapshot covers .git"];
  }
  return access === "write" || access === "move" ? ["R0", "allow"] : ["R1", "allow", "which a snapshot can bring back"];
}

function breaksProtection(path: string, hits: (target: string) => boolean, pathPolicy: PathPolicy): boolean {
  const { globs, existing } = pathPolicy.protect;
  const relative = below(pathPolicy.workspace, path);
  if (globs.length === 0) return false;
  return (relative ? isProtected(globs, relative) : false) || existing().some(hits);
}

function zoneOf(path: string, { workspace, home, tempDirs }: PathPolicy): "workspace" | "temp" | "outside" {
  if (below(workspace, path) !== null) return "workspace";
  // A home that lies in a temp folder is still a home.
  const isTemp = (folder: string) =>
    below(folder, path) !== null && (below(folder, home) === null || below(home, path) === null);
  return tempDirs.some(isTemp) ? "temp" : "outside";
}
