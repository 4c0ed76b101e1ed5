import { parseFind } from "../../shell/find.ts";
import { SEARCH_SYNTAX, searchedBy } from "../../shell/output.ts";
import { UNKNOWN } from "../../shell/text.ts";
import { all, type Entry, type Handler } from "../entry.ts";
import { RUNS_CODE } from "../impacts.ts";

const searchesTree: Handler = (command) => {
  const roots = searchedBy(command);
  return command.touch("search", roots.length > 0 || command.stdin !== null ? roots : ["."]);
};

const find: Handler = (command) => {
  const { roots, matches, expression, commands } = parseFind(command.words);
  const reports = expression.filter((_, at) => /^-(fprint[0f]?|fls)$/.test(expression[at - 1] ?? ""));
  const onMatch = (words: readonly string[]) =>
    matches.flatMap((match) => command.run(words.map((word) => word.split("{}").join(match))));
  return [
    ...command.touch("list", roots),
    ...command.touch("write", reports),
    ...command.touch("delete", expression.includes("-delete") ? matches : []),
    ...commands.flatMap(onMatch),
  ];
};

const fd: Handler = (command) => {
  const start = command.words.findIndex((word) => /^(-[HIu]*[xX]|--exec(-batch)?)$/.test(word));
  const words = command.words.slice(start + 1);
  const roots = command.operands.slice(
    1,
    command.operands.length - words.filter((word) => !word.startsWith("-")).length,
  );
  const matches = (roots.length > 0 ? roots : ["."]).map((root) => `${root}/**/*`);
  const filled = words.flatMap((word) => (word === "{}" ? matches : word.replace(/\{[/.]+\}/, UNKNOWN)));
  return start < 0 ? RUNS_CODE : command.run(words.includes("{}") ? filled : [...filled, ...matches]);
};

export const SEARCH: readonly Entry[] = [
  {
    programs: "grep|egrep|fgrep|zgrep",
    ...SEARCH_SYNTAX,
    forms: [
      ["-r|-R|--recursive", searchesTree],
      ["", (command) => command.touch("read", searchedBy(command))],
    ],
    examples: {
      read: ["grep -rn /etc/shadow src", "grep -r timeout /usr/lib/python3"],
      ask: ["grep -r AWS_SECRET ~", "grep -e key ~/.aws/credentials"],
    },
  },
  {
    programs: "rg|ag|ack",
    ...SEARCH_SYNTAX,
    forms: [
      ["--pre|--pager|--hostname-bin", all(RUNS_CODE, searchesTree)],
      ["", searchesTree],
    ],
    examples: { read: ["rg -t ts 'DROP TABLE'", "rg --files src"], write: ["rg --pre ./unpack x"] },
  },
  {
    programs: "find",
    forms: [["", find]],
    examples: {
      read: ["find / -name '*.conf' 2>/dev/null", "find . -name -delete.txt -exec wc -l {} \\;"],
      write: [
        "find . -name '*.pyc' -delete",
        "find . -fprint files.txt",
        "find . -name '*.json' -exec sed -i s/a/b/ {} +",
      ],
      discard: [
        "find . \\( -name '*.orig' -o -name '*.rej' \\) -delete",
        "find . -type d -empty -delete",
        "find src -delete",
      ],
      ask: [
        "find ~/logs -mtime +7 -delete",
        "find . -name .git -exec rm -rf {} +",
        "find /srv -exec sh -c 'rm \"$1\"' _ {} \\;",
      ],
      deny: ["find . -type f -delete", "find . -name belay.yaml -delete"],
    },
  },
  {
    programs: "fd|fdfind",
    valued: "-e|-t|-E|-d|--extension|--type|--exclude|--max-depth",
    forms: [
      ["-x|-X|--exec|--exec-batch", fd],
      ["", (command) => command.touch("list", command.operands.slice(1))],
    ],
    examples: {
      read: ["fd -e ts router src", "fd -e ts -x wc -l"],
      discard: ["fd -e orig -X rm"],
      ask: ["fd . ~/notes -x rm -f"],
    },
  },
];
