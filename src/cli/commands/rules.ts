import { targetOf } from "../../core/risk/rules.ts";
import { listWaivers, removeWaiver } from "../../supervisor/approvals/rules.ts";
import { configFor, inProject } from "../context.ts";
import type { JsonOption } from "../options.ts";
import { waiverLine } from "../view/approvals.ts";
import { print, printJson, safe } from "../view/terminal.ts";

export function list({ json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name, root }) => {
    const { rules, sources } = await configFor(root);
    const files = sources.filter(({ setting }) => setting.startsWith("rules."));
    const written = rules.map((rule, index) => ({ rule, file: files[index]?.file }));
    const added = await listWaivers(rt, [name]);
    if (json) return printJson({ rules: added, in_settings: written });
    for (const { rule, file } of written) print(safe(`${rule.verdict} \`${targetOf(rule)}\`, in ${file}`));
    for (const record of added) print(waiverLine(record, rt.clock.nowMs()));
    if (added.length > 0) print("To remove an approver's rule: belay rules remove ID");
    else if (written.length === 0) print("There are no rules, so Belay's own verdicts hold.");
  });
}

export function remove(id: string, { json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name }) => {
    const removed = await removeWaiver(rt, [name], id);
    if (json) printJson(removed);
    else print(safe(`Removed the rule for \`${targetOf(removed.rule)}\`. Such calls ask again.`));
  });
}
