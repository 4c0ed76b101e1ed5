import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { BUDGET_FILE, inheritedSettingsFolder, locateProject, PROJECT_FILE } from "../../config/project.ts";
import { budgetTemplate, PROJECT_TEMPLATE } from "../../config/templates.ts";
import type { PresetName } from "../../core/budget.ts";
import { createFile } from "../../host/files.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, safe, say } from "../view/terminal.ts";

export async function init({ preset, json }: JsonOption & { preset: PresetName }): Promise<void> {
  const { root } = await locateProject(process.cwd());
  const inherited = inheritedSettingsFolder(root);
  const files = Object.entries({ [PROJECT_FILE]: PROJECT_TEMPLATE, [BUDGET_FILE]: budgetTemplate(preset) }).map(
    ([name, text]) => {
      const file = join(root, name);
      mkdirSync(dirname(file), { recursive: true });
      return { file, written: createFile(file, text) };
    },
  );
  if (inherited)
    say(`The settings in ${inherited} no longer apply to this project. Copy the rules that you want to keep.`);
  if (json) return printJson({ preset, files });
  for (const { file, written } of files)
    print(written ? `Wrote ${safe(file)}` : `Kept ${safe(file)}, which already exists`);
  await (await import("./approvers.ts")).offerFirstApprover();
  print('Next: belay run "the task"');
}
