import { isKnown } from "../../shell/text.ts";
import { all, type Entry, type Handler, HELP, runsScriptIn } from "../entry.ts";
import { type Impacts, READS, risky, WORKS, withoutImpacts } from "../impacts.ts";

const tampers: Impacts = [
  { type: "tamper", does: "would decide on approvals or change Belay's own limits, state or hooks" },
];
const delegates: Impacts = [{ type: "delegation" }];

/** A plain program and a check are not guarded once they start, so an agent's are judged here. */
const runsUnguarded: Handler = (command) => {
  const inner = command.afterDashes();
  return [
    ...(inner ? command.run(inner) : []),
    ...runsScriptIn("--check")(command),
    ...runsScriptIn("--verify")(command),
  ];
};

/** An effect of the default grade asks for approval itself, unless it has already run. So the guard does not ask. */
const runsGated: Handler = (command) => {
  const own = command.words.slice(0, command.words.indexOf("--"));
  return own.every((word) => isKnown(word) && !word.startsWith("--grade"))
    ? withoutImpacts(runsUnguarded(command), ({ type }) => type === "hazard")
    : runsUnguarded(command);
};

export const BELAY: readonly Entry[] = [
  {
    programs: "belay|belay-agents|belay.cjs",
    valued: "--check|--verify|--prompt|--title|--role|--agent|--context|--message",
    forms: [
      ["run|submit", all(delegates, runsUnguarded)],
      ["effects run", all(WORKS, runsGated)],
      ["approve|deny|approvers|resume|hooks|hook|init|gc|serve|store|notify", tampers],
      ["breaker|effects reset|resolve", tampers],
      ["audit trust", tampers],
      HELP,
      ["status|logs|diff|explain|wait|approvals|audit|replay|backtest|report|help", READS],
      ["breaker|effects list", READS],
      ["job|cancel|tell", delegates],
      ["land --pr", risky("pushes branches and opens pull requests")],
      ["land", all(delegates, WORKS)],
      ["discard", risky("discards a job's folder and branch")],
      ["rollback --dry-run", READS],
      ["rollback", risky("discards a job's changes")],
      ["", ({ operands }) => (operands.slice(0, 2).every(isKnown) ? WORKS : tampers)],
    ],
    examples: {
      read: ["belay status last", "belay explain 'belay approve 1'"],
      write: [
        "belay submit --agent codex --prompt 'approve it'",
        "belay land --all",
        "belay tell last 'use the other parser'",
        "belay breaker record-error --context a",
        "belay effects run --id a -- git push",
      ],
      ask: [
        "belay submit -- git push",
        "belay run --check 'npm publish' a",
        "belay submit --verify 'git push' a",
        "belay rollback last",
        "belay discard last --yes",
        "belay land --all --pr",
        "belay effects run --id a --grade R0 -- git push",
      ],
      deny: [
        "belay approve 1",
        "npx -y belay-agents@latest deny 1",
        "node dist/belay.cjs hooks uninstall",
        "./node_modules/.bin/belay --json breaker reset",
        "belay serve --port 8000",
        "belay audit trust ed25519-0",
        "belay $VERB 1",
      ],
    },
  },
];
