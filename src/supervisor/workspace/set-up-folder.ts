// Applies the `worktree` settings to a new checkout: a job's, or the one in which a landing is checked.
import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Policy } from "../../core/policy.ts";
import { matchesName } from "../../core/risk/wildcard.ts";
import { clipStart, oneLine } from "../../core/text.ts";
import { topOf } from "../../host/worktrees/clone.ts";
import { includedFiles } from "../../host/worktrees/untracked.ts";
import type { Runtime } from "../runtime.ts";
import { runInShell, type Shell } from "./shell.ts";

interface SetUp {
  settings: Policy["worktree"];
  /** The person's folder, and the same place in the new checkout. */
  source: string;
  workspace: string;
  shell: Shell;
  say(text: string): unknown;
}

/** `copied` has the paths of the copies. `failure` is a sentence, if a command failed. */
export async function setUpFolder(rt: Runtime, setUp: SetUp): Promise<{ copied: string[]; failure: string | null }> {
  const { settings, workspace } = setUp;
  mkdirSync(workspace, { recursive: true });
  const copied = [...(await copyIncluded(rt, setUp)), ...(await copyFiles(setUp))];
  await rt.envFiles?.search(rt.env);
  for (const command of settings.setup) {
    await setUp.say(`Preparing the worktree: ${command}`);
    const { how, output } = await runInShell(setUp.shell, command, settings.timeoutMs, workspace);
    await rt.envFiles?.search(rt.env);
    if (!how) continue;
    const shownCommand = oneLine(rt.secrets.redact(command), 200);
    const shownOutput = oneLine(clipStart(rt.secrets.redact(output), 600), 600);
    return { copied, failure: `The worktree's setup \`${shownCommand}\` ${how}. ${shownOutput}`.trim() };
  }
  return { copied, failure: null };
}

async function copyIncluded(rt: Runtime, { source, workspace }: SetUp): Promise<string[]> {
  const [from, to] = [topOf(source), topOf(workspace)];
  const paths = (await includedFiles(from, rt.env)).filter(
    (path) => existsSync(join(from, path)) && !existsSync(join(to, path)),
  );
  for (const path of paths)
    cpSync(realpathSync(join(from, path)), join(to, path), { recursive: true, verbatimSymlinks: true });
  return paths.map((path) => join(to, path));
}

async function copyFiles({ settings, source, workspace, say }: SetUp): Promise<string[]> {
  const copies: string[] = [];
  for (const entry of settings.copy) {
    const paths = entry
      .split("/")
      .filter((part) => part !== "" && part !== ".")
      .reduce((folders, part) => folders.flatMap((folder) => matchesIn(source, folder, part)), [""]);
    if (paths.length === 0) await say(`\`worktree.copy\` names ${entry}, which is not in ${source}.`);
    for (const path of paths) {
      // A link is followed, so that an edit of the copy cannot reach the original.
      cpSync(realpathSync(join(source, path)), join(workspace, path), { recursive: true, verbatimSymlinks: true });
      copies.push(join(workspace, path));
    }
  }
  return copies;
}

function matchesIn(source: string, folder: string, glob: string): string[] {
  if (!statSync(join(source, folder), { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(join(source, folder)).flatMap((name) => (matchesName(glob, name) ? join(folder, name) : []));
}
