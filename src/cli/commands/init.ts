import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { detectCommands } from "../../config/detect.ts";
import { BUDGET_FILE, inheritedSettingsFolder, locateProject, PROJECT_FILE } from "../../config/project.ts";
import { budgetTemplate, projectTemplate } from "../../config/templates.ts";
import type { PresetName } from "../../core/budget.ts";
import { createFile } from "../../host/files.ts";
import { readSmallFile } from "../../host/read-small-file.ts";
import { untrackedEnvFiles } from "../../host/worktrees/untracked.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, safe, say } from "../view/terminal.ts";

const MAX_FILE_BYTES = 50 * 2 ** 20;

export async function init({ preset, json }: JsonOption & { preset: PresetName }): Promise<void> {
  const { root } = await locateProject(process.cwd());
  const inherited = inheritedSettingsFolder(root);
  const commands = detectCommands((name) => readSmallFile(join(root, name), MAX_FILE_BYTES));
  const found = { ...commands, copy: await untrackedEnvFiles(root, process.env) };
  const files = Object.entries({ [PROJECT_FILE]: projectTemplate(found), [BUDGET_FILE]: budgetTemplate(preset) }).map(
    ([name, text]) => {
      const file = join(root, name);
      mkdirSync(dirname(file), { recursive: true });
      return { file, written: createFile(file, text) };
    },
  );
  if (inherited)
    say(`The settings in ${inherited} no longer apply to this project. Copy the rules that you want to keep.`);
  if (json) return printJson({ preset, files, found });
  for (const { file, written } of files)
    print(written ? `Wrote ${safe(file)}` : `Kept ${safe(file)}, which already exists`);
  const labels = { checks: "check", setup: "set-up for worktrees", copy: "files to copy into worktrees" };
  const advice = files[0]?.written ? "" : ` (add it to ${PROJECT_FILE} if that lacks it)`;
  for (const [key, label] of Object.entries(labels)) {
    const list = found[key as keyof typeof labels];
    if (list.length > 0) print(`Found ${label}: ${safe(list.join("; "))}${advice}`);
  }
  await (await import("./approvers.ts")).offerFirstApprover();
  print('Next: belay run "the task"');
}
