import { all, type Entry, type Handler, wraps } from "../entry.ts";
import { type Impacts, irreversible, opaque, READS, RUNS_CODE, risky } from "../impacts.ts";

const SHELL_SCRIPT = /doShellScript\(\s*'([^']*)'|(?:do (?:shell )?script\s+|doShellScript\(\s*)"((?:\\.|[^"\\])*)/gi;
/** A script that only shows or says something, or gives back a plain value. */
const ONLY_SHOWS = /^\s*(display (notification|alert|dialog)|say|beep|return|log)\b[^\n(]*$/i;

const controlsApplications = risky("can control any application on this Mac");

const osascript: Handler = (command) => {
  const given = command.values("-e");
  const text = given.length > 0 ? given.join("\n") : (command.stdin ?? "");
  const commands = [...text.matchAll(SHELL_SCRIPT)].flatMap(([, single, double = ""]): Impacts => {
    const script = single ?? double.replace(/\\(.)/g, "$1");
    return command.script(script, { stdin: null });
  });
  const onlyShows = ONLY_SHOWS.test(text.trim().replace(/"[^"]*"/g, '""')) && !/\b(tell|script)\b/i.test(text);
  return [...commands, ...(onlyShows ? opaque("shows a message") : controlsApplications)];
};

export const MACOS: readonly Entry[] = [
  {
    programs: "arch",
    forms: [["", (command) => command.run(afterArchOptions(command.words))]],
    examples: {
      read: ["arch", "arch -x86_64 uname -m"],
      discard: ["arch -arm64 rm -rf src", "arch -arm64e rm -rf src"],
      ask: ["arch -arch arm64 -e A=1 git push"],
    },
  },
  {
    programs: "xcrun",
    valued: "--sdk|-sdk|--toolchain|-toolchain",
    optionsEndAt: 0,
    forms: [
      ["$", READS],
      ["--find", READS],
      ["", (command) => (/^-f(ind)?$/.test(command.words[0] ?? "") ? READS : wraps()(command))],
    ],
    examples: {
      read: ["xcrun --show-sdk-path", "xcrun -f clang", "xcrun git status"],
      write: ["xcrun simctl list"],
      ask: ["xcrun --sdk macosx git push --force"],
    },
  },
  {
    programs: "ditto",
    valued: "--arch|--bom",
    forms: [
      [
        "",
        (command) => [
          ...command.touch("search", command.operands.slice(0, -1)),
          ...command.touch("write", command.operands.slice(-1)),
        ],
      ],
    ],
    examples: { write: ["ditto -c -k build/App.app App.zip"], ask: ["ditto build/App.app /Applications/App.app"] },
  },
  {
    programs: "tmutil",
    forms: [
      ["delete*|thin*", irreversible("deletes backups", "data")],
      ["list*|latestbackup|status|destinationinfo|isexcluded|machinedirectory|compare|version|help", READS],
      ["localsnapshot|snapshot", opaque("takes a snapshot of the disk")],
      ["", risky("changes this Mac's backups", "machine")],
    ],
    examples: { read: ["tmutil listlocalsnapshots /"], ask: ["tmutil deletelocalsnapshots /", "tmutil disable"] },
  },
  {
    programs: "osascript",
    valued: "-e|-l|-s",
    forms: [["", all(RUNS_CODE, osascript)]],
    examples: {
      write: ['osascript -e \'display notification "Tests passed" with title "CI"\''],
      ask: ["osascript -e 'tell application \"Finder\" to empty trash'", "osascript tidy.scpt"],
      deny: ["osascript -e 'do shell script \"rm belay.yaml\"'"],
    },
  },
];

/** The options of `arch` have one dash and many letters, so `-arm64e` must not be read as ending in `-e`. */
function afterArchOptions(words: readonly string[]): readonly string[] {
  let at = 0;
  while (words[at]?.startsWith("-")) at += /^-(arch|d|e)$/.test(words[at] ?? "") ? 2 : 1;
  return words.slice(at);
}
