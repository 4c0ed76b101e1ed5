import { type Command, Option } from "commander";
import { DURATION } from "../../config/quantities.ts";
import { RIGHTS } from "../../core/approval.ts";
import { commandGroup, parser, repeated, subcommand, withCredential } from "../options.ts";

const HOUR_MS = 3_600_000;

export function approvalCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/approvals.ts")> => import("../commands/approvals.ts");
  subcommand(
    belay,
    "explain",
    "say why a shell command gets its verdict; runs nothing",
    'belay explain --role planner "git push -f"',
  )
    .argument("[command...]")
    .option("--role <role>", "default: worker")
    .option("--workspace <dir>", "where it would run; need not exist")
    .option("--batch", 'read {"command"} lines on stdin, and print a JSON line for each')
    .action(async (words, options) => (await import("../commands/explain.ts")).explain(words, options));

  subcommand(belay, "approvals", "show what waits for approval", "belay approvals").action(async (options) =>
    (await load()).approvals(options),
  );

  withCredential(
    subcommand(
      belay,
      "approve",
      "let one action run, once",
      "belay approve 3f9a1c2e",
      'belay approve 3f9a1c2e --allow "git push origin feature/*" --for 8h',
    ),
  )
    .argument("<request>", "its id")
    .option("--comment <text>", "a note for the audit trail")
    .option("--allow <pattern>", "also allow matching commands, paths or tools in this project, for a while")
    .addOption(
      new Option("--for <duration>", "how long that rule lasts").argParser(parser(DURATION)).default(HOUR_MS, "1h"),
    )
    .action(async (request, options) => (await load()).decideOn(request, true, options));

  withCredential(
    subcommand(belay, "deny", "refuse an action", 'belay deny 3f9a1c2e --comment "open a pull request instead"'),
  )
    .argument("<request>", "its id")
    .option("--comment <text>", "words for the agent")
    .action(async (request, options) => (await load()).decideOn(request, false, options));

  approverCommands(belay);
}

function approverCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/approvers.ts")> => import("../commands/approvers.ts");
  const approvers = commandGroup(
    belay,
    "approvers",
    "who may approve from outside a job's own terminal",
    "belay approvers add $USER",
  );
  withCredential(
    subcommand(
      approvers,
      "add",
      "enrol an approver, and print their credential once",
      "belay approvers add on-call --grade R1 --project .",
    ),
  )
    .argument("<name>")
    .addOption(
      new Option("--right <right>", "a viewer or a submitter can only use `belay serve`")
        .choices(RIGHTS)
        .default("approver"),
    )
    .addOption(new Option("--grade <grade>", "the highest that they may approve").choices(["R1", "R2"]).default("R2"))
    .option("--project <name>", "limit them to this project, where . is the current one; may be repeated", repeated)
    .action(async (name, options) => (await load()).add(name, options));
  subcommand(approvers, "list", "show the approvers", "belay approvers list").action(async (options) =>
    (await load()).list(options),
  );
  withCredential(
    subcommand(approvers, "revoke", "end an approver's credential and rules", "belay approvers revoke on-call"),
  )
    .argument("<name>")
    .action(async (name, options) => (await load()).revoke(name, options));
}
