import { posix } from "node:path";
import { tempPathOf } from "../../shell/output.ts";
import { all, detailed, type Entry, type Handler, type Invocation, onOperands, onValues, worksHere } from "../entry.ts";
import { type Access, type Impacts, opaque, READS, WORKS, withDetails } from "../impacts.ts";

/** Where copies land. The text does not always show whether the destination is a folder; then both count. */
export function landings(sources: readonly string[], destination: string): string[] {
  const isFolder = sources.length > 1 || /(^|\/)\.{0,2}$/.test(destination);
  // The names of the files that a glob matches are not known.
  const inside = sources.map(
    (source) => `${destination}/${posix.basename(source).replace(/^(\*|\*\*|\.\.?)$/, "**/*")}`,
  );
  if (isFolder) return inside;
  return posix.extname(destination) === "" ? [destination, ...inside] : [destination];
}

function transfer(command: Invocation, access: Access): Impacts {
  const [folder] = command.values("-t|--target-directory");
  const sources = [...command.operands];
  const destination = folder === undefined ? (sources.length > 1 ? sources.pop() : ".") : `${folder}/`;
  const taken = access === "move" && destination === "/dev/null" ? "delete" : access;
  const target = destination ?? ".";
  const landed = (source: string): Impacts => {
    const written = command.touch("write", landings([source], sources.length > 1 ? `${target}/` : target));
    const [from, to] = [command.scope.resolve(source), command.scope.resolve(target)];
    const isPlain = from.length === 1 && to.length === 1 && !command.has("-T|--no-target-directory|--parents");
    const landing = { source: from.join(), destination: to.join(), isMove: access === "move" };
    return isPlain ? withDetails(written, { landing }) : written;
  };
  return [...command.touch(taken, sources), ...(taken === "delete" ? [] : sources.flatMap(landed))];
}

/** A later part of the same call could write through the link, before the link exists to be resolved. */
const links: Handler = (command) => [...transfer(command, "list"), ...opaque("makes a link")];

const changesMode: Handler = (command) => {
  const modeIsOperand = !command.has("--reference") && !command.words.some((word) => /^-[rwx]+$/.test(word));
  return withDetails(command.touch("write", command.operands.slice(modeIsOperand ? 1 : 0)), { keepsContent: true });
};

const dd: Handler = (command) => {
  const named = (key: string) =>
    command.words.filter((word) => word.startsWith(key)).map((word) => word.slice(key.length));
  return [...command.touch("read", named("if=")), ...command.touch("write", named("of="))];
};

export const FILES: readonly Entry[] = [
  {
    programs: "rm|unlink|rmdir|rimraf|trash|trash-put",
    forms: [["", onOperands("delete")]],
    examples: {
      write: [
        "rm -rf build dist/* packages/*/node_modules",
        'd=$(mktemp -d); rm -rf "$d"',
        "rm /tmp/run-$$.log",
        "rm .git/index.lock",
      ],
      discard: ["rm notes.txt", "rm -r src/{old,build}", "for f in a b; do rm $f.txt; done", "rm -- -f"],
      ask: ["rm -rf $DIR", "rm -rf /tmp/*", "rm -rf build/../../other", "rm -rf {dist,~/notes}", "rm -rf .gi*"],
      deny: ["rm belay.yaml", "rm -rf .claude", "rm *.yaml", "rm -rf .", "rm -rf /"],
    },
  },
  {
    programs: "shred|truncate",
    valued: "-n|-s|-r|--size|--iterations",
    forms: [["", detailed(onOperands("delete"), { isInPlace: true })]],
    examples: { discard: ["truncate -s 0 app.log"], ask: ["shred -n 3 ~/diary.txt"] },
  },
  {
    programs: "touch|mkdir|mkfifo",
    valued: "-m|-d|-t|-r|--mode",
    forms: [["", detailed(onOperands("write"), { keepsContent: true })]],
    examples: {
      write: ["mkdir -m 700 -p a/b", 'touch "$NAME"', "touch $TMPDIR/x"],
      ask: ["mkdir ~/tools", "touch /etc/$NAME"],
    },
  },
  {
    programs: "tee|sponge|dos2unix|unix2dos",
    forms: [["", onOperands("write")]],
    examples: {
      read: ["ls | tee /dev/stderr"],
      ask: ["tee .git/hooks/pre-commit"],
      deny: ["tee -a .claude/settings.json"],
    },
  },
  {
    programs: "cp",
    valued: "-t|-S|--target-directory",
    forms: [
      ["-s|-l|--link|--symbolic-link", links],
      ["", (command) => transfer(command, "search")],
    ],
    examples: {
      write: ["cp /etc/hosts .", "cp -r /tmp/template/* .", "cp belay.yaml /tmp/"],
      ask: ["cp -t ~/bin tool", "cp -r ~/.ssh /tmp/keys"],
      deny: ["cp /tmp/belay.yaml .", "cp /tmp/settings.json .claude"],
    },
  },
  {
    programs: "mv",
    valued: "-t|-S|--target-directory",
    forms: [["", (command) => transfer(command, "move")]],
    examples: {
      write: ["mv src/* lib/", 'for f in *.txt; do mv "$f" "${f%.txt}.md"; done'],
      ask: ["mv src ~/old", "mv .git /tmp/history"],
      deny: ["mv .claude /tmp/"],
    },
  },
  {
    programs: "install",
    valued: "-t|-m|-o|-g|--target-directory",
    forms: [
      ["-d|--directory", detailed(onOperands("write"), { keepsContent: true })],
      ["", (command) => transfer(command, "read")],
    ],
    examples: { write: ["install -m 755 tool bin/"], ask: ["install tool /usr/local/bin"] },
  },
  {
    programs: "ln",
    valued: "-t|--target-directory",
    forms: [["", links]],
    examples: { write: ["ln -s /usr/share/dict/words"], ask: ["ln -sf $PWD/vimrc ~/.vimrc"] },
  },
  {
    programs: "chmod|chown|chgrp|chattr",
    forms: [["", changesMode]],
    examples: {
      write: ["chmod -R u+w ."],
      ask: ["chmod -R 777 /etc", "chmod -x /usr/bin/git"],
      deny: ["chmod 0 belay.yaml"],
    },
  },
  {
    programs: "dd",
    forms: [["", dd]],
    examples: {
      read: ["dd if=a.img bs=1 count=4"],
      write: ["dd if=/dev/zero of=a.img"],
      ask: ["dd if=a.img of=/dev/sda"],
    },
  },
  {
    programs: "mktemp",
    forms: [["", (command) => command.touch("write", [tempPathOf(command.words, command.scope)])]],
    examples: { write: ["mktemp -d"], ask: ['d=$(mktemp -d -p ~); rm -r "$d"'] },
  },
  {
    programs: "patch",
    valued: "-d|-i|-o|-p|--directory|--input|--output",
    chdir: "-d|--directory",
    forms: [
      ["--dry-run", READS],
      [
        "",
        all(worksHere, onValues("write", "-o|--output"), (command) =>
          command.touch("write", command.operands.slice(0, 1)),
        ),
      ],
    ],
    examples: {
      read: ["patch --dry-run -p1 < fix.diff"],
      write: ["patch -p1 < fix.diff"],
      ask: ["patch /etc/hosts fix.diff"],
    },
  },
  {
    programs: "vi|vim|nvim|nano|ed|ex",
    valued: "-c",
    forms: [["", all(WORKS, onOperands("write"))]],
    examples: { write: ["ex -s -c wq a.txt"], deny: ["ed belay.yaml"] },
  },
];
