import { awkImpacts } from "../code/awk.ts";
import { sedImpacts } from "../code/sed.ts";
import { all, type Entry, type Handler, onOperands } from "../entry.ts";
import { RUNS_CODE, WORKS } from "../impacts.ts";

const sed: Handler = (command) => {
  // BSD sed takes its backup suffix as a word of its own, most often an empty word.
  const operands = command.operands.filter((operand, at) => at > 0 || !/^(\.\w+)?$/.test(operand));
  const given = command.values("-e|--expression");
  const fromFile = command.has("-f|--file");
  const scripts = given.length > 0 || fromFile ? given : operands.splice(0, 1);
  return [
    ...command.touch(command.has("-i|-I|--in-place") ? "write" : "read", operands),
    ...sedImpacts(scripts.join("\n"), command),
    ...(fromFile ? RUNS_CODE : []),
  ];
};

const awk: Handler = (command) => {
  const fromFile = command.has("-f|--file|-E|-l|--load|-o|-p|-d");
  const given = command.values("-e|--source");
  const programs = given.length > 0 || fromFile ? given : command.operands.slice(0, 1);
  const files = command.operands.slice(programs.length - given.length);
  return [
    ...command.touch(command.has("-i|--include") ? "write" : "read", files),
    ...awkImpacts(programs.join("\n"), command),
    ...(fromFile ? RUNS_CODE : []),
  ];
};

export const FILTERS: readonly Entry[] = [
  {
    programs: "sed|gsed",
    valued: "-e|-f|-l|--expression|--file",
    attached: "-i|-I",
    abbreviates: true,
    forms: [["", sed]],
    examples: {
      read: [
        "sed -n '/^class W/,/^$/{p;q}' a.py",
        "sed 's|w /etc/x|e|g; 3a write it' a",
        'sed -n "${first},${last}p" a',
      ],
      write: [
        "sed -ni.bak 1p a",
        "sed -i '' s/a/b/ a",
        "sed -n 'w copy' a",
        "sed 's/a/b/w changes' a",
        "sed s/a/date/e a",
      ],
      ask: ["sed --in-pl -e s/a/b/ /etc/hosts", "sed '1e rm -rf ~/notes' a"],
      deny: ["sed -i s/ask/allow/ belay.yaml"],
    },
  },
  {
    programs: "awk|gawk|mawk|nawk",
    valued: "-F|-v|-f|-e|-i|--file|--source|--include",
    forms: [["", awk]],
    examples: {
      read: [
        "awk '$3 > 100 { print $1 \" > \" ($2 > 1) }' a",
        "awk -F'|' '/a|print > b/ { print > \"/dev/stderr\" }' a",
      ],
      write: ["awk '{ print > $1 }' a", "awk '{ print | \"sort\" }' a", "gawk -i inplace '{ print }' a"],
      ask: ["awk '{ system(\"rm -rf \" $1) }' a", "awk '{ print >> \"/etc/hosts\" }' a"],
    },
  },
  {
    programs: "xmlstarlet",
    forms: [["ed|edit -L|--inplace", (command) => command.touch("write", command.operands.slice(-1))]],
    examples: { write: ["xmlstarlet ed -d //a a.xml"], ask: ["xmlstarlet ed -L -d //a /etc/a.xml"] },
  },
  {
    programs: "jq|yq|xmllint",
    forms: [
      ["-i|--inplace|--in-place", onOperands("write", 1)],
      ["--output|--split-exp", all(WORKS, onOperands("read"))],
      ["", onOperands("read", 1)],
    ],
    examples: {
      read: ["jq -r .env package.json"],
      write: ["yq -i '.a = 1' a.yaml"],
      ask: ["jq . ~/.docker/config.json"],
    },
  },
];
