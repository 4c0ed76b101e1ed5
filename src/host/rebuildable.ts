// Whether an install or a build would make a folder again. Its name alone is no proof: `out` may hold a week's results.
import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { lineage, TOP } from "../core/edits.ts";
import { objectOf } from "../core/json.ts";
import { matchesWildcard } from "../core/risk/wildcard.ts";
import { readSmallFile } from "./read-small-file.ts";
import { hasTrackedFiles } from "./snapshots/repository.ts";

const MAX_SETTINGS_BYTES = 2 ** 20;
const CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55";
const MARKS_INSIDE = ["pyvenv.cfg", "CMakeCache.txt", "conda-meta/history"];

/** The folders that a tool makes by default, after the files that show that the tool is in use there. */
const MADE_BESIDE: readonly (readonly [settings: string, folders: string])[] = [
  [
    "package.json",
    `node_modules .pnpm-store .next .nuxt .output .svelte-kit .astro .angular .turbo .vite .parcel-cache .nyc_output
    .docusaurus storybook-static playwright-report test-results coverage`,
  ],
  ["vite.config.* webpack.config.* tsup.config.* astro.config.* angular.json", "dist"],
  ["bower.json", "bower_components"],
  ["*.py", "__pycache__"],
  ["pyproject.toml setup.py setup.cfg tox.ini noxfile.py", ".tox .nox .eggs *.egg-info .hypothesis htmlcov"],
  ["setup.py", "build dist"],
  ["Cargo.toml pom.xml build.sbt project.clj", "target"],
  ["build.gradle* settings.gradle*", ".gradle build"],
  ["mix.exs rebar.config", "_build deps"],
  ["dune-project", "_build"],
  ["pubspec.yaml", ".dart_tool build"],
  ["*.csproj *.fsproj", "bin obj"],
  ["Podfile", "Pods"],
  ["Package.swift", ".build"],
  ["*.tf", ".terraform"],
];

/** Only these are taken for output because a setting mentions them. A script may also mention `data` or `src`. */
const OUTPUT_NAMES = ["dist", "build", "out", "lib", "esm", "cjs"];

/** Whether the folder says of itself that a tool has made it. */
export function isMarkedAsCache(folder: string): boolean {
  if (read(join(folder, "CACHEDIR.TAG"))?.startsWith(CACHE_SIGNATURE)) return true;
  // CMake can also build in the folder of the sources.
  if (read(join(folder, "CMakeLists.txt")) !== null) return false;
  return MARKS_INSIDE.some((mark) => read(join(folder, mark)) !== null);
}

/** A folder with tracked files is a source folder, even if a build writes there too. */
export function isRebuildable(folder: string): boolean {
  return (isMarkedAsCache(folder) || isAccountedFor(folder)) && !hasTrackedFiles(folder);
}

/** Whether a manifest beside the folder says that a tool makes it. */
function isAccountedFor(folder: string): boolean {
  const [name, parent] = [basename(folder), dirname(folder)];
  const tools = MADE_BESIDE.filter(([, folders]) => matchesAny(folders, name));
  if (tools.length === 0 && !OUTPUT_NAMES.includes(name)) return false;
  const beside = namesBeside(parent);
  if (tools.some(([settings]) => beside.some((each) => matchesAny(settings, each)))) return true;
  // Many a pyproject.toml holds only the settings of a linter.
  if (matchesAny("build dist", name) && /^\[build-system\]/m.test(read(join(parent, "pyproject.toml")) ?? ""))
    return true;
  const settingsFiles = beside.filter((each) => matchesAny("package.json tsconfig*.json", each));
  const mention = new RegExp(`(^|[\\s"=])(\\./)?${name}($|[\\s"/\\\\])`);
  return (
    OUTPUT_NAMES.includes(name) && settingsFiles.some((file) => mention.test(outputsIn(read(join(parent, file)), name)))
  );
}

/** Whether a path below `top` is such a folder, or lies in one. */
export function isInRebuildable(top: string, path: string): boolean {
  return lineage(path).some((each) => each !== TOP && isRebuildable(join(top, each)));
}

/** The parts of a package.json or tsconfig.json that say where its build goes. */
function outputsIn(text: string | null, folderName: string): string {
  const { main, module, types, bin, exports, scripts, compilerOptions } = objectOf(parse(text ?? ""));
  const { build, clean } = objectOf(scripts);
  // In `vite build` the word is a verb, so only an option's value counts.
  const buildOptions = String(build).match(/-\S+[ =]\S+/g);
  // A package that has no build keeps its source in `lib`.
  const entryPoints = folderName === "lib" && build === undefined ? [] : [main, module, types, bin, exports];
  return JSON.stringify([entryPoints, buildOptions, clean, objectOf(compilerOptions).outDir]);
}

function read(path: string): string | null {
  return readSmallFile(path, MAX_SETTINGS_BYTES);
}

function matchesAny(patterns: string, name: string): boolean {
  return patterns.split(/\s+/).some((pattern) => matchesWildcard(pattern, name));
}

function namesBeside(parent: string): string[] {
  try {
    return readdirSync(parent);
  } catch {
    // What cannot be read proves nothing.
    return [];
  }
}
