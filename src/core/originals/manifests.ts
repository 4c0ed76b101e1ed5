// Files of which only some parts belong to the checks. The rest, such as dependencies, stays as the job left it.
import { posix } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { parseObject } from "../json.ts";
import { bracedChunks, type Chunk, elementChunks, type Parts, restoreChunks, sectionChunks } from "./chunks.ts";
import { type CheckCommands, scriptsIn } from "./commands.ts";
import { Makefile } from "./makefile.ts";
import type { FileKind } from "./names.ts";

export interface KindedParts extends Parts {
  kind: FileKind;
}

const PACKAGE_SETTINGS =
  "workspaces jest mocha ava vitest tap jasmine nyc c8 eslintConfig eslintIgnore xo standard prettier stylelint".split(
    " ",
  );

const PYTHON_TOOLS = "pytest|mypy|ruff|pyright|basedpyright|ty|coverage|pylint|tox|black|isort|flake8|pycodestyle";
const PYPROJECT_SECTIONS = new RegExp(`^tool($|\\.(${PYTHON_TOOLS}|poe|pdm\\.scripts|hatch\\.envs\\..*scripts)\\b)`);
const PYPROJECT_KEYS = new RegExp(`^\\s*tool\\.(${PYTHON_TOOLS})\\.[\\w.-]*`);
const SETUP_CFG_SECTIONS = new RegExp(`^(tool:)?(${PYTHON_TOOLS}|testenv)\\b`);
const CARGO_SECTIONS = /^(test$|(workspace\.)?lints\b|profile\.test\b)/;
const CARGO_KEYS = /^\s*(autotests|test|doctest|harness|default-members)(?=\s*=)/;
const NO_KEYS = /(?!)/;

const RUST_TEST = /^\s*#\[(cfg\((all\()?test\b|(\w+::)?test\b)|^\s*(pub )?mod (\w+_)?tests?;/;
const GRADLE_TEST = /^\s*(test|check|checkstyle\w*|jacoco\w*)\b\s*[{.]|^\s*tasks\b.*\b([tT]est|check)\b/;
const POM_ELEMENT =
  /(<plugin>(?:(?!<plugin>)[\s\S])*?<\/plugin>|<(?:skipTests|test|(?:maven\.test|surefire|\w+\.skip)[\w.]*)>[^<]*<\/[\w.]+>)/;

function isMakefile(name: string): boolean {
  return /^((GNUm|[Mm])akefile|\.?[Jj]ustfile|.*\.mk)$/.test(name);
}

export function hasParts(path: string): boolean {
  const name = posix.basename(path);
  return name === "package.json" || isMakefile(name) || chunkerOf(path) !== null;
}

/** `path` must be one that `hasParts`. An absent file is given as empty. */
export function partsOf(path: string, old: string, current: string, commands: CheckCommands): KindedParts {
  if (posix.basename(path) === "package.json") return packageParts(old, current, commands);
  // A part may move to or from the end of the file.
  const [before, after] = [withLastNewline(old), withLastNewline(current)];
  const chunker = chunkerOf(path);
  if (!chunker) return makefileParts(before, after, commands);
  const parts = restoreChunks(chunker(before), chunker(after), commands.isCreated);
  // An element that the job removed cannot go at the end of the file.
  const isBroken = path.endsWith(".xml") && !parts.restored.trimEnd().endsWith("</project>");
  return { ...parts, restored: isBroken ? before : parts.restored, kind: path.endsWith(".rs") ? "test" : "settings" };
}

function withLastNewline(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

function chunkerOf(path: string): ((text: string) => Chunk[]) | null {
  if (path.endsWith(".rs")) return (text) => bracedChunks(path, text, RUST_TEST);
  switch (posix.basename(path)) {
    case "pyproject.toml":
      return (text) => sectionChunks(text, PYPROJECT_SECTIONS, PYPROJECT_KEYS);
    case "setup.cfg":
      return (text) => sectionChunks(text, SETUP_CFG_SECTIONS, NO_KEYS);
    case "Cargo.toml":
      return (text) => sectionChunks(text, CARGO_SECTIONS, CARGO_KEYS);
    case "build.gradle":
    case "build.gradle.kts":
      return (text) => bracedChunks(path, text, GRADLE_TEST);
    case "pom.xml":
      return (text) => elementChunks(text, POM_ELEMENT, keyInPom);
    default:
      return null;
  }
}

function keyInPom(element: string): string | null {
  if (!element.startsWith("<plugin>")) return element.slice(0, element.indexOf(">"));
  return /surefire|failsafe|checkstyle|jacoco|spotbugs|pmd/.exec(element)?.[0] ?? null;
}

function makefileParts(before: string, after: string, commands: CheckCommands): KindedParts {
  const [old, current] = [new Makefile(before), new Makefile(after)];
  // A new first rule would become what a bare `make` runs.
  const defaults = commands.runsDefaultTarget ? [old.defaultTarget ?? "", current.defaultTarget ?? ""] : [];
  const targets = old.reachedFrom([...commands.targets, ...defaults]);
  const variables = old.variablesOf(targets);
  const parts = restoreChunks(old.chunks(targets, variables), current.chunks(targets, variables), commands.isCreated);
  return { ...parts, kind: "script" };
}

function packageParts(before: string, after: string, commands: CheckCommands): KindedParts {
  const [old, current] = [parseObject(before.trim()) ?? {}, parseObject(after.trim()) ?? {}];
  const [oldScripts, scripts] = [scriptsIn(before), scriptsIn(after)];
  const entries = [
    ...[...commands.packageScripts].map((name) => ({
      path: ["scripts", name],
      old: oldScripts[name],
      now: scripts[name],
    })),
    ...PACKAGE_SETTINGS.map((name) => ({ path: [name], old: old[name], now: current[name] })),
  ];
  const changed = entries
    .filter((entry) => JSON.stringify(entry.old) !== JSON.stringify(entry.now))
    .filter((entry) => entry.old !== undefined || !commands.isCreated);

  // Edited in place, since a check may also look at the file's formatting.
  const indent = /^[ \t]+/m.exec(after)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  let restored = after.trim() ? after.replace(/^\uFEFF/, "") : "{}";
  for (const entry of changed)
    restored = applyEdits(restored, modify(restored, entry.path, entry.old, { formattingOptions }));

  const show = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value, null, 1) ?? ""));
  return {
    before: changed.map((entry) => show(entry.old)).join("\n"),
    after: changed.map((entry) => show(entry.now)).join("\n"),
    restored,
    kind: changed.every(({ path }) => path[0] === "scripts") ? "script" : "settings",
  };
}
