// Which of a job's changes touch what its checks are made of.
import { type CheckCommands, followCommands, type Versions } from "./commands.ts";
import { hasParts, partsOf } from "./manifests.ts";
import { type FileKind, isInstalled, kindByName } from "./names.ts";
import { referencedBySettings, withoutEnding } from "./references.ts";
import { addedSuppressions } from "./suppressions.ts";
import { affectsOtherTests } from "./weakening.ts";

/** A file of the checks that the job changed. Of a manifest, `before` and `after` hold only the parts that count. */
export interface CheckFile {
  path: string;
  kind: FileKind;
  change: "added" | "modified" | "deleted";
  before: string;
  after: string;
  /**
   * How the file looks in the original checks: as it was before the job, as the job left it, or with this text, which
   * is the job's file with the original parts.
   */
  original: "before" | "after" | { text: string };
  /** For a file that is partly code: the file from before the job, with the job's parts of the checks. */
  onOldCode?: string;
  /** A new test or fixture changes no check that was there, so it is no reason to run anything. */
  altersChecks: boolean;
}

type ReadFile = Pick<CheckFile, "path" | "change" | "before" | "after">;

export async function findCheckFiles(checks: readonly string[], versions: Versions): Promise<CheckFile[]> {
  const commands = await followCommands(checks, versions);
  const referenced = await referencedBySettings(versions);
  const files: CheckFile[] = [];
  for (const { path, change } of versions.changed) {
    const isLoaded = change !== "added" && referenced.has(withoutEnding(path)) && !hasParts(path);
    const kind = kindOf(path, change, commands) ?? (isLoaded ? kindOfLoaded(path) : null);
    if (!kind && (isInstalled(path) || !(hasParts(path) || commands.runsLinter))) continue;
    const file = { path, change, before: await versions.before(path), after: await versions.after(path) };
    // `belay land --resolve` has left it in conflict, so it has no original.
    if (/^<{7} [0-9a-f]{40}/m.test(file.before)) continue;
    const part = !kind && hasParts(path) ? partOfFile(file, commands) : null;
    const found = kind ? wholeFile({ ...file, kind }, commands) : (part ?? suppressionsIn(file, commands));
    if (found) files.push(found);
  }
  return files;
}

function kindOfLoaded(path: string): FileKind {
  return /\.(json|ya?ml)$|config|base|shared|preset/.test(path) ? "settings" : "setup";
}

function suppressionsIn(file: ReadFile, { runsLinter, isCreated }: CheckCommands): CheckFile | null {
  const parts =
    runsLinter && !isCreated && !file.path.endsWith(".md") ? addedSuppressions(file.before, file.after) : null;
  if (!parts) return null;
  return {
    ...file,
    kind: "suppression",
    before: parts.before,
    after: parts.after,
    original: { text: parts.restored },
    onOldCode: file.before,
    altersChecks: true,
  };
}

function kindOf(path: string, change: CheckFile["change"], commands: CheckCommands): FileKind | null {
  if (isInstalled(path)) return change === "modified" ? "setup" : null;
  // Make skips a target that has a file of its name, and Go a folder that is a module of its own.
  if (change === "added" && (commands.targets.has(path) || path.endsWith("/go.mod"))) return "setup";
  if (commands.settings.has(path) && !hasParts(path)) return "settings";
  const byName = kindByName(path);
  if (!commands.scripts.has(path)) return byName;
  return byName === "test" ? byName : "script";
}

function wholeFile(file: Omit<CheckFile, "original" | "altersChecks">, commands: CheckCommands): CheckFile {
  if (file.change !== "added") return { ...file, original: "before", altersChecks: true };
  if (commands.isCreated) return { ...file, original: "after", altersChecks: false };
  const isLoadedByItself = file.kind === "setup" || file.kind === "settings";
  if (isLoadedByItself) return { ...file, original: "before", altersChecks: true };
  if (commands.named.has(file.path)) return { ...file, original: "after", altersChecks: false };
  return {
    ...file,
    original: "before",
    altersChecks: file.kind !== "fixture" && affectsOtherTests(file.path, file.after),
  };
}

function partOfFile(file: ReadFile, commands: CheckCommands): CheckFile | null {
  const { kind, before, after, restored } = partsOf(file.path, file.before, file.after, commands);
  if (before.trim() === after.trim()) return null;
  const onOldCode =
    file.change === "modified" ? partsOf(file.path, file.after, file.before, commands).restored : file.before;
  const parts = { ...file, kind, before, after, onOldCode };
  if (kind === "test" && !before.trim()) return { ...parts, original: { text: restored }, altersChecks: false };
  // Tests inside a source file have nowhere to go once that file is gone, so it comes back whole.
  if (file.change === "deleted") return { ...parts, original: "before", altersChecks: true };
  // Make reads only the first makefile that it finds, so a new one hides the old.
  if (file.change === "added" && kind === "script" && !file.path.endsWith(".json"))
    return { ...parts, original: "before", altersChecks: true };
  // A new package brings its own scripts.
  if (file.change === "added" && kind === "script") return null;
  return { ...parts, original: { text: restored }, altersChecks: true };
}
