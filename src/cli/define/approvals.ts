import { type Command, Option } from "commander";
import { DURATION } from "../../config/quantities.ts";
import { RIGHTS } from "../../core/approval.ts";
import { parentCommand, parser, repeated, subcommand, withCredential } from "../options.ts";

export function approvalCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/approvals.ts")> => import("../commands/approvals.ts");
  subcommand(belay, "approvals", "list the requests that wait for approval", "belay approvals").action(
    async (options) => (await load()).approvals(options),
  );

  withCredential(
    subcommand(
      belay,
      "approve",
      "approve a request, so that its action can run once",
      "belay approve 3f9a1c2e",
      'belay approve 3f9a1c2e --allow "git push origin feature/*" --for 8h',
      'belay approve 3f9a1c2e --allow "docker compose up -d" --always --user',
    ),
  )
    .argument("<request>", "the request's id, as `belay approvals` lists it")
    .option("--comment <text>", "a message for the agent, which is also kept in the audit trail")
    .option("--allow <pattern>", "also add a rule that allows matching commands, paths or tools")
    .option("--for <duration>", "how long the rule from --allow lasts (default: 1h)", parser(DURATION))
    .addOption(new Option("--always", "keep the rule until it is removed").conflicts("for"))
    .option("--user", "let the rule hold in every project, and not only in this one")
    .action(async (request, options) => (await load()).decideOn(request, true, options));

  withCredential(
    subcommand(belay, "deny", "deny a request", 'belay deny 3f9a1c2e --comment "open a pull request instead"'),
  )
    .argument("<request>", "the request's id, as `belay approvals` lists it")
    .option("--comment <text>", "a message for the agent, such as what to do instead")
    .action(async (request, options) => (await load()).decideOn(request, false, options));

  approverCommands(belay);
  ruleCommands(belay);

  subcommand(
    belay,
    "explain",
    "explain a shell command's verdict, without running it",
    'belay explain --role planner "git push -f"',
  )
    .argument("[command...]", "the shell command, in quotes")
    .option("--role <role>", "judge the command for this role (default: worker)")
    .option("--workspace <dir>", "the folder that the command would run in, which need not exist")
    .option("--batch", 'read JSON lines such as {"command": "ls"} from stdin, and print a JSON line for each')
    .action(async (words, options) => (await import("../commands/explain.ts")).explain(words, options));
}

function approverCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/approvers.ts")> => import("../commands/approvers.ts");
  const approvers = parentCommand(
    belay,
    "approvers",
    "manage who may approve from outside a job's terminal",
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
    .argument("<name>", "a name for the approver")
    .addOption(
      new Option(
        "--right <right>",
        "what they may do; a viewer or a submitter can use only the dashboard and the HTTP API",
      )
        .choices(RIGHTS)
        .default("approver"),
    )
    .addOption(
      new Option("--grade <grade>", "the highest grade that they may approve").choices(["R1", "R2"]).default("R2"),
    )
    .option(
      "--project <name>",
      "limit them to this project, where `.` is the current project; may be repeated",
      repeated,
    )
    .action(async (name, options) => (await load()).add(name, options));
  subcommand(approvers, "list", "list the approvers", "belay approvers list").action(async (options) =>
    (await load()).list(options),
  );
  withCredential(
    subcommand(
      approvers,
      "revoke",
      "revoke an approver's credential, and the rules that they added",
      "belay approvers revoke on-call",
    ),
  )
    .argument("<name>", "the approver's name")
    .action(async (name, options) => (await load()).revoke(name, options));
}

function ruleCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/rules.ts")> => import("../commands/rules.ts");
  const rules = parentCommand(
    belay,
    "rules",
    "list the rules that hold here, or remove an approver's",
    "belay rules list",
  );
  subcommand(rules, "list", "list the rules of the settings and of approvers", "belay rules list").action(
    async (options) => (await load()).list(options),
  );
  subcommand(rules, "remove", "remove a rule that an approver added", "belay rules remove 3f9a1c2e")
    .argument("<id>", "the rule's id, as `belay rules list` shows it")
    .action(async (id, options) => (await load()).remove(id, options));
}
