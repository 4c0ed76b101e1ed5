import { readCmd } from "../../shell/cmd.ts";
import { FOREIGN } from "../../shell/text.ts";
import { fromWindowsPath, type WindowsCommand } from "../../shell/windows-paths.ts";
import { shellLine } from "../../text.ts";
import { powerShellImpacts, runProgram, touchWindowsPaths } from "../code/powershell.ts";
import type { Entry, Handler, Invocation } from "../entry.ts";
import { type Impacts, irreversible, READS, RUNS_CODE, RUNS_UNSEEN_CODE } from "../impacts.ts";
import { installsOutside } from "./packages.ts";
import { killsOthers } from "./processes.ts";
import { changesSystem } from "./system.ts";

/** PowerShell's own options that take a value, and their short forms. */
const VALUED_OPTION = /^(ex\w*|ep|wd|wo\w*|w|wi\w*|o|of|ou\w*|inp\w*|if|v|version|conf\w*|cus\w*|settings\w*|psc\w*)$/;

const powerShell: Handler = (command) => {
  const { words } = command;
  let scope = command.scope.inherited();
  let at = 0;
  for (; /^(--?|\/)[a-z]+$/i.test(words[at] ?? ""); at++) {
    const option = (words[at] ?? "").replace(/^\W+/, "").toLowerCase();
    if ("command".startsWith(option) || option === "cwa" || option === "commandwithargs") {
      at++;
      break;
    }
    if ("encodedcommand".startsWith(option) || option === "ec") return RUNS_UNSEEN_CODE;
    if ("file".startsWith(option)) return RUNS_CODE;
    if (/^(wd|wo\w*)$/.test(option)) scope = scope.cd(fromWindowsPath(words[at + 1] ?? ".", scope));
    if (VALUED_OPTION.test(option)) at++;
  }
  // The shell joins the remaining words and reads them as a single text.
  const text = words.slice(at).join(" ");
  return powerShellImpacts(text === "" || text === "-" ? (command.stdin ?? "") : text, command, scope);
};

const cmd: Handler = (command) => {
  const start = command.words.findIndex((word) => /^\/\/?[ckr]/i.test(word));
  const [first = "", ...rest] = start < 0 ? [] : command.words.slice(start);
  const words = [first.replace(/^\/\/?./, ""), ...rest].filter((word) => word !== "");
  // Windows gets one line, in which a word with blanks is quoted. Quotes around the whole line are then dropped.
  const quoted = words.map((word) => (words.length > 1 && word.includes(" ") ? `"${word}"` : word));
  const text = start < 0 ? (command.stdin ?? "") : quoted.join(" ").replace(/^"([^"]*)"$/, "$1");
  if (text.includes(FOREIGN)) return RUNS_UNSEEN_CODE;
  return readCmd(text, command.scope.inherited(), command.meter).flatMap((each) => [
    ...impactsInCmd(each, command),
    ...touchWindowsPaths(command, each, "write", each.outputs),
  ]);
};

function impactsInCmd(command: WindowsCommand, shell: Invocation): Impacts {
  if (command.words.length === 0) return [];
  const impacts = impactsOfBuiltin(command, shell);
  return impacts ? [{ type: "command", words: command.words, impacts }] : runProgram(shell, command);
}

/** Null for a program that is not built into cmd.exe. */
function impactsOfBuiltin(command: WindowsCommand, shell: Invocation): Impacts | null {
  const { scope } = command;
  const [name = "", ...words] = command.words;
  const paths = withoutSwitches(words);
  const like = (program: string): Impacts =>
    shell.as(program, ["--", ...paths.map((path) => fromWindowsPath(path, scope))], { scope }) ?? RUNS_CODE;
  switch (name.toLowerCase()) {
    case "del":
    case "erase": {
      // With `/s`, a name is deleted in every folder below.
      const sweeps = words.some((word) => /^(\/\w)*\/s(\/\w)*$/i.test(word));
      const swept = paths.map((path) => (sweeps ? path.replace(/(?<=^|[\\/])(?=[^\\/*]*\*[^\\/]*$)/, "**/") : path));
      return touchWindowsPaths(shell, command, "delete", swept);
    }
    case "rd":
    case "rmdir":
      return touchWindowsPaths(shell, command, "delete", paths);
    case "md":
    case "mkdir":
      return touchWindowsPaths(shell, command, "write", paths);
    case "type":
      return touchWindowsPaths(shell, command, "read", paths);
    case "dir":
      return touchWindowsPaths(shell, command, "list", paths);
    case "copy":
      return like("cp");
    case "move":
    case "ren":
    case "rename":
      return like("mv");
    case "format":
      return irreversible("may erase a disk");
    default:
      return /^(echo\.?|cd|chdir|ver|vol|cls|rem|title|where|[a-z]:)$/i.test(name) ? READS : null;
  }
}

/** A switch is a slash and a short name, as in `/s`, `/s/q`, `/MIR` and `/A:H`. */
function withoutSwitches(words: readonly string[]): string[] {
  return words.filter((word) => !/^((\/[a-z-])+|\/[a-z-]{1,6}:.*|\/(mir|purge|move?|np|nfl|ndl|njh|njs))$/i.test(word));
}

/** The words after `wsl` and its options are a command line for the Linux side. */
const wsl: Handler = (command) => {
  const words = command.from(0);
  const text = command.has("-e|--exec") || words.length > 1 ? shellLine(words) : words.join(" ");
  return [...RUNS_CODE, ...command.script(text)];
};

const copiesTree: Handler = (command) => {
  const [source = "", destination = "."] = withoutSwitches(command.words).map((path) =>
    fromWindowsPath(path, command.scope),
  );
  const has = (pattern: RegExp): boolean => command.words.some((word) => pattern.test(word));
  return [
    ...command.touch(has(/^\/move?$/i) ? "move" : "search", [source]),
    ...command.touch(has(/^\/(mir|purge)$/i) ? "delete" : "write", [destination]),
  ];
};

/** These take their verbs in any letter case, and some take them as switches. */
const changesUnlessQueried: Handler = ({ words }) =>
  words.length === 0 || words.some((word) => /^\/?(query|queryex|qc|show|list|enum|\?)$/i.test(word))
    ? READS
    : changesSystem;

export const WINDOWS: readonly Entry[] = [
  {
    programs: "pwsh|powershell|pwsh-preview",
    readsWindowsPaths: true,
    forms: [["", powerShell]],
    examples: {
      read: ["pwsh -NoProfile -Command 'Get-ChildItem src | Select-Object -First 3; git status'"],
      write: ["pwsh -File build.ps1", "pwsh -c 'Remove-Item dist -Recurse'"],
      discard: ["pwsh -c 'Get-ChildItem -Recurse -Filter *.orig | Remove-Item'"],
      ask: ["powershell.exe 'rm C:\\Users\\me\\a'", "pwsh -c 'npm test; git push --force'", "pwsh -enc ZABpAHIA"],
      deny: ["pwsh -c '\"\" > belay.yaml'"],
    },
  },
  {
    programs: "cmd",
    readsWindowsPaths: true,
    forms: [["", cmd]],
    examples: {
      read: ["cmd.exe /c dir"],
      write: ["cmd.exe /c 'rd /s /q build && npm test'"],
      ask: ["cmd.exe /c 'cd /d D:\\notes & del *.txt'", "CMD.EXE /C git push"],
    },
  },
  {
    programs: "wsl",
    valued: "-d|-u|--distribution|--user|--cd",
    chdir: "--cd",
    optionsEndAt: 0,
    forms: [
      ["--unregister", irreversible("deletes a whole Linux system", "data")],
      ["--shutdown|--terminate|-t|--install|--update|--import|--set-default|--set-version", changesSystem],
      ["-l|--list|--status", READS],
      ["", wsl],
    ],
    examples: { read: ["wsl.exe -l -v"], ask: ["wsl.exe --unregister Ubuntu", "wsl.exe -d Debian rm -rf /srv"] },
  },
  {
    programs: "robocopy|xcopy",
    readsWindowsPaths: true,
    forms: [["", copiesTree]],
    examples: { write: ["robocopy.exe src build /E"], ask: ["robocopy.exe empty 'D:\\notes' /MIR"] },
  },
  {
    programs: "reg|sc.exe|schtasks|netsh|bcdedit|setx|net.exe|takeown|icacls",
    ofSystem: true,
    forms: [["", changesUnlessQueried]],
    examples: { read: ["reg.exe query HKCU"], ask: ["reg.exe delete 'HKCU\\Software\\A' /f", "schtasks.exe /Create"] },
  },
  {
    programs: "taskkill",
    forms: [["", killsOthers]],
    examples: { ask: ["taskkill.exe /F /IM node.exe"] },
  },
  {
    programs: "format.com|diskpart",
    forms: [["", irreversible("may erase a disk")]],
    examples: { ask: ["format.com D: /q"] },
  },
  {
    programs: "winget|choco|scoop|msiexec",
    forms: [
      ["list|search|show|info|status", READS],
      ["", installsOutside],
    ],
    examples: { read: ["winget.exe list"], ask: ["winget.exe install Git.Git"] },
  },
];
