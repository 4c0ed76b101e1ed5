import { fieldsOf, linesOf, UNKNOWN } from "../../shell/text.ts";
import { all, type Entry, type Handler, type Invocation, onOperands, onValues, runsScriptIn, wraps } from "../entry.ts";
import { anyImpact, type Impacts, READS, RUNS_CODE, risky } from "../impacts.ts";

/** Runs what follows any `NAME=value` words. */
const withVariables: Handler = (command) => {
  const words = command.from(0).filter((word, at) => at > 0 || word !== "-");
  const end = words.findIndex((word) => !/^\w+=/.test(word));
  const assignments = end < 0 ? words : words.slice(0, end);
  const nameAndValue = (word: string) => [word.slice(0, word.indexOf("=")), word.slice(word.indexOf("=") + 1)] as const;
  return command.run(words.slice(assignments.length), {
    scope: command.scope.exporting(assignments.map(nameAndValue)),
  });
};

/** The trust given to unknown code rests on its having only the user's rights. */
function asRoot(handler: Handler): Handler {
  return (command) => {
    const impacts = handler(command);
    return anyImpact(impacts, ({ type }) => type === "opaque")
      ? [...risky("runs code with another user's rights", "machine"), ...impacts]
      : impacts;
  };
}

function runOnItems(
  command: Invocation,
  words: readonly string[],
  items: readonly string[],
  placeholder?: string,
): Impacts {
  if (placeholder === undefined) return command.run([...words, ...items], { stdin: null });
  return items.flatMap((item) =>
    command.run(
      words.map((word) => word.split(placeholder).join(item)),
      { stdin: null },
    ),
  );
}

const xargs: Handler = (command) => {
  const [given] = command.values("-I|-J|-i|--replace");
  const placeholder = given === "" || given === UNKNOWN ? "{}" : given;
  const input = command.has("-a|--arg-file") ? UNKNOWN : (command.stdin ?? UNKNOWN);
  const items = placeholder || command.has("-0|-d|--null") ? linesOf(input) : fieldsOf(input);
  return command.operands.length > 0
    ? runOnItems(command, command.from(0), items.length > 0 ? items : [UNKNOWN], placeholder)
    : READS;
};

const parallel: Handler = (command) => {
  const words = command.from(0);
  const end = words.indexOf(":::");
  const text = (end < 0 ? words : words.slice(0, end)).join(" ");
  const items = end < 0 ? linesOf(command.stdin ?? UNKNOWN) : words.slice(end + 1);
  return [...RUNS_CODE, ...runOnItems(command, ["sh", "-c", text.includes("{}") ? text : `${text} {}`], items, "{}")];
};

const joinedScript: Handler = (command) => command.script(command.from(0).join(" "));

export const WRAPPERS: readonly Entry[] = [
  {
    programs: "sudo|doas|pkexec",
    valued: "-u|-g|-C|-D|-p|--user|--group|--chdir",
    chdir: "-D|--chdir",
    optionsEndAt: 0,
    forms: [
      ["-s|-i $", asRoot((command) => command.run(["sh"]))],
      ["-e|--edit", onOperands("write")],
      ["", asRoot(withVariables)],
    ],
    examples: {
      read: ["sudo -n lsof -i"],
      discard: ["sudo rm notes.txt"],
      ask: ["sudo make install", "sudo -u postgres A=1 dropdb a"],
    },
  },
  {
    programs: "su|runuser",
    valued: "-c|--command",
    forms: [
      ["-c|--command", asRoot(runsScriptIn("-c|--command"))],
      ["", risky("acts as another user", "machine")],
    ],
    examples: { ask: ["su - postgres -c 'dropdb a'"] },
  },
  {
    programs: "env|cross-env",
    valued: "-u|-C|-S|--unset|--chdir|--split-string",
    chdir: "-C|--chdir",
    optionsEndAt: 0,
    forms: [
      [
        "-S|--split-string",
        (command) => command.run([...command.values("-S|--split-string").flatMap(fieldsOf), ...command.from(0)]),
      ],
      ["", withVariables],
    ],
    examples: {
      read: ["env", "env -i LC_ALL=C sort a"],
      ask: ["env -C ~ rm -r notes", "env -S 'git push'", "env D=/srv sh -c 'rm -r $D'"],
    },
  },
  {
    programs: "command|builtin",
    optionsEndAt: 0,
    forms: [
      ["-v|-V", READS],
      ["", wraps()],
    ],
    examples: { read: ["command -v rm"], ask: ["command rm -v ~/a"] },
  },
  {
    programs: "exec|nohup|nice|ionice|stdbuf|setsid|busybox|toybox|caffeinate|unbuffer|chronic|noglob|nocorrect",
    valued: "-a|-n|-c|-o|-e|--adjustment",
    optionsEndAt: 0,
    forms: [["", wraps()]],
    examples: { read: ["nice -n 5 stdbuf -oL grep a b"], ask: ["nohup git push &", "noglob git push --force"] },
  },
  {
    programs: "time",
    valued: "-f|-o|--format|--output",
    optionsEndAt: 0,
    forms: [["", all(wraps(), onValues("write", "-o|--output"))]],
    examples: { read: ["/usr/bin/time -f %e ls"], write: ["/usr/bin/time -o took ls"] },
  },
  {
    programs: "timeout|gtimeout|taskset",
    valued: "-k|-s|--kill-after|--signal",
    optionsEndAt: 0,
    forms: [["", wraps(1)]],
    examples: { read: ["timeout -s KILL 5 ls"], ask: ["timeout 5m npm publish"] },
  },
  {
    programs: "xargs",
    valued: "-I|-J|-n|-P|-L|-d|-a|-s|-E|--max-args|--max-procs|--arg-file|--delimiter",
    attached: "-i",
    optionsEndAt: 0,
    forms: [["", xargs]],
    examples: {
      read: ["cat files | xargs -n1 wc -l"],
      write: ["find . -name '*.pyc' -print0 | xargs -0 rm", "git ls-files | xargs sed -i s/a/b/"],
      ask: ["cat files | xargs rm", "echo ~/a | xargs -I% sh -c 'touch %'"],
    },
  },
  {
    programs: "parallel",
    valued: "-j|--jobs",
    optionsEndAt: 0,
    forms: [["", parallel]],
    examples: { ask: ["parallel rm -r ::: dist ~/a"] },
  },
  {
    programs: "watch|eval",
    valued: "-n|--interval",
    optionsEndAt: 0,
    forms: [["", joinedScript]],
    examples: { read: ["watch -n 1 'ls | wc -l'"], ask: ["command eval 'git push'"] },
  },
  {
    programs: "trap",
    forms: [["", (command) => command.script(command.operands[0] ?? "", { scope: command.scope })]],
    examples: { write: ["d=$(mktemp -d); trap 'rm -rf \"$d\"' EXIT"], ask: ["trap 'rm -rf ~/a' EXIT"] },
  },
];
