import { all, type Entry, type Handler, onOperands, onValues } from "../entry.ts";
import { RUNS_CODE } from "../impacts.ts";

const archive = "-f|--file";
const unpacksHere: Handler = (command) => command.touch("write", ["**/*"]);

/** `tar xzf a.tgz` is `tar -xzf a.tgz`. */
const dashed: Handler = (command) => {
  const [first = "", ...rest] = command.words;
  return command.as("tar -", [first.startsWith("-") ? first : `-${first}`, ...rest]) ?? RUNS_CODE;
};

/** `-C` moves the members, but not the archive. */
const packs: Handler = (command) => {
  const folder = command.values("-C|--directory").at(-1) ?? ".";
  const members = command.operands.map((member) => (member.startsWith("/") ? member : `${folder}/${member}`));
  return [
    ...command.touch(command.has("--remove-files") ? "delete" : "search", members),
    ...command.touch(
      "write",
      command.values(archive).filter((file) => file !== "-"),
    ),
  ];
};

function unpacksInto(option: string): Handler {
  return (command) => {
    const folders = command.values(option).map((folder) => `${folder}/**/*`);
    return folders.length > 0 ? command.touch("write", folders) : unpacksHere(command);
  };
}

export const ARCHIVES: readonly Entry[] = [
  {
    programs: "tar|bsdtar|gtar",
    forms: [["", dashed]],
    examples: {
      read: ["tar tzf a.tgz"],
      write: ["tar czf /tmp/a.tgz -C /etc hosts"],
      ask: ["tar czf /tmp/keys.tgz ~/.ssh"],
    },
  },
  {
    programs: "tar -",
    valued: "-f|-C|-T|-X|-I|--file|--directory|--exclude|--strip-components",
    forms: [
      [
        "-I|-F|--to-command|--use-compress-program|--checkpoint-action|--index-file",
        all(RUNS_CODE, unpacksInto("-C|--directory")),
      ],
      ["-c|-r|-u|-A|--create|--append|--update|--delete", packs],
      ["-t|-d|-O|--list|--diff|--to-stdout", onValues("read", archive)],
      ["", unpacksInto("-C|--directory")],
    ],
    examples: {
      read: ["tar -xOf a.tar README"],
      write: ["tar -xf a.tar"],
      discard: ["tar -cf a.tar --remove-files docs"],
      ask: ["tar -xf a.tar -C /usr/local"],
    },
  },
  {
    programs: "unzip",
    valued: "-d",
    forms: [
      ["-l|-t|-p|-v|-Z", onOperands("read")],
      ["", unpacksInto("-d")],
    ],
    examples: { read: ["unzip -l a.zip"], write: ["unzip -o a.zip"], ask: ["unzip a.zip -d ~/bin"] },
  },
  {
    programs: "zip",
    valued: "-x|-i",
    forms: [
      [
        "",
        (command) => [
          ...command.touch("write", command.operands.slice(0, 1)),
          ...onOperands(command.has("-m") ? "delete" : "search", 1)(command),
        ],
      ],
    ],
    examples: { write: ["zip -r a.zip src"], ask: ["zip -rm a.zip ~/notes"] },
  },
  {
    programs: "gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd|unzstd",
    forms: [
      ["-c|-l|-t|--stdout|--list|--test", onOperands("read")],
      ["", onOperands("move")],
    ],
    examples: { read: ["gzip -dc a.gz"], write: ["gzip a.log"], ask: ["gzip /var/log/syslog"] },
  },
];
