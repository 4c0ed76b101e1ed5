import { existsSync } from "node:fs";
import { BelayError } from "../../core/errors.ts";
import { formatCount, plural } from "../../core/text.ts";
import { systemClock } from "../../host/clock.ts";
import { databaseFile, homeOf } from "../../host/home.ts";
import { openStore } from "../../store/store.ts";
import { copyStore } from "../../supervisor/admin/copy-store.ts";
import { refuseInsideJob, withRuntime } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { print, printJson, safe } from "../view/terminal.ts";

export async function copy({ json }: JsonOption): Promise<void> {
  await refuseInsideJob();
  const file = databaseFile(homeOf(process.env));
  if (!process.env.BELAY_DATABASE_URL)
    throw new BelayError("bad_usage", "Set BELAY_DATABASE_URL to the PostgreSQL database to copy into.");
  if (!existsSync(file)) throw new BelayError("bad_input", `There is no store at ${file}. Check BELAY_HOME.`);
  const source = await openStore({ file }, systemClock);
  const copied = await withRuntime(process.env, (rt) => copyStore(rt, source)).finally(() => source.close());
  if (copied.projects.some(({ problems }) => problems.length > 0)) process.exitCode = EXIT.failed;
  if (json) return printJson(copied);
  print(`Copied ${plural(copied.rows, "row")} of ${plural(copied.projects.length, "project")}.`);
  for (const { project, entries, problems } of copied.projects)
    print(
      safe(
        `  ${project}: ${problems[0] ? `its trail does not verify: ${problems[0]}` : `${formatCount(entries)} audit entries, all sealed`}`,
      ),
    );
  if (copied.projects.some(({ project }) => project.startsWith("/")))
    print("A project keeps its name. To use it at another path, write that name as `project:` in its belay.yaml.");
  if (!copied.approvers_copied) print("The database has approvers of its own, so these were left out.");
  print(
    `${safe(file)} keeps all that it had. Set BELAY_DATABASE_URL wherever Belay runs, or its queued jobs and effects could run in both.`,
  );
}
