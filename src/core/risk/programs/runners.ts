import { shellLine } from "../../text.ts";
import { all, type Entry, type Handler, onValues, runsScriptIn, wraps } from "../entry.ts";
import { READS, RUNS_CODE } from "../impacts.ts";
import { byConvention } from "../unknown.ts";

/** A single word is a command line already. */
function shellText(words: readonly string[]): string {
  return words.length === 1 ? words.join("") : shellLine(words);
}

/** Each operand is a command line of its own. `npm:build` is short for `npm run build`. */
const runsEachOperand: Handler = (command) =>
  command.operands.flatMap((text) => command.script(text.replace(/^(npm|pnpm|yarn|bun):/, "$1 run ")));

/** As in `dotenv -e .env`. */
const usesEnvFile: Handler = onValues("use", "-e");

const writesLog: Handler = (command) => command.touch("write", command.operands.slice(0, 1));

/** Wrappers that do work of their own, such as fetching the program, and so are never reads. */
export const RUNNERS: readonly Entry[] = [
  {
    programs: "npx|pnpx|bunx|uvx|corepack|dotenv|xvfb-run|strace|ltrace|valgrind",
    valued: "-p|-c|-e|-o|-n|--package|--call|--with|--from|--python|--extra|--group|--env-file|--name|--workspace",
    optionsEndAt: 0,
    forms: [["", all(RUNS_CODE, runsScriptIn("-c|--call"), wraps(), usesEnvFile)]],
    examples: {
      write: ["npx -y cowsay hi", "npx rimraf dist"],
      ask: ["npx -p a -c 'npm publish'", "dotenv -e .env -- prisma migrate reset"],
    },
  },
  {
    programs: "rtk",
    optionsEndAt: 0,
    forms: [
      ["proxy|err|test|summary|run", (command) => [...RUNS_CODE, ...command.script(shellText(command.after(0)))]],
      ["read", (command) => [...RUNS_CODE, ...(command.as("cat", command.after(0)) ?? [])]],
      ["env|init|gain|discover|config", RUNS_CODE],
      ["", all(RUNS_CODE, wraps())],
    ],
    examples: {
      write: ["rtk git status", "rtk init", "rtk test cargo test"],
      ask: ["rtk git push -f", "rtk proxy npm publish", "rtk err 'git push'", "rtk read ~/.ssh/id_rsa"],
    },
  },
  {
    programs: "shx|proxychains|proxychains4|torsocks|fakeroot|dumb-init|tini|catchsegv|eatmydata|winpty",
    valued: "-f",
    optionsEndAt: 0,
    forms: [["", all(RUNS_CODE, wraps())]],
    examples: { write: ["npx shx rm -rf dist"], ask: ["proxychains4 -q git push"] },
  },
  {
    programs: "concurrently|hyperfine",
    valued: "-n|-c|--names|--prefix-colors|--command-name",
    forms: [["", all(RUNS_CODE, runsEachOperand)]],
    examples: { write: ["concurrently 'npm:watch' 'tsc -w'"], ask: ["hyperfine 'git push'"] },
  },
  {
    programs: "nodemon",
    valued: "-x|--exec",
    forms: [["-x|--exec", all(byConvention, runsScriptIn("-x|--exec"))]],
    examples: { write: ["nodemon app.js"], ask: ["nodemon -x 'git push'"] },
  },
  {
    // On Linux the command is the value of `-c`. On macOS and BSD the command follows the name of the log.
    programs: "script",
    valued: "-c|-t|-T|-E|--command",
    optionsEndAt: 1,
    forms: [["", all(RUNS_CODE, writesLog, runsScriptIn("-c|--command"), wraps(1))]],
    examples: {
      write: ["script -q /dev/null npm test"],
      ask: ["script -qc 'git push' /dev/null", "script -q /dev/null git push --force"],
    },
  },
  {
    programs: "rbenv|pyenv|asdf|nvm|direnv",
    optionsEndAt: 1,
    forms: [["exec", all(RUNS_CODE, wraps(1), wraps(2))]],
    examples: { ask: ["direnv exec . npm publish", "rbenv exec gem push a.gem"] },
  },
  {
    programs: "nix-shell",
    valued: "--run|--command",
    forms: [["", all(RUNS_CODE, runsScriptIn("--run|--command"))]],
    examples: { ask: ["nix-shell -p git --run 'git push'"] },
  },
  {
    programs: "flock|chroot",
    optionsEndAt: 1,
    valued: "-c|-w|--command",
    forms: [["", all(RUNS_CODE, runsScriptIn("-c|--command"), wraps(1))]],
    examples: { ask: ["flock /tmp/lock -c 'git push'", "flock -n /tmp/lock git push"] },
  },
  {
    programs: "screen",
    valued: "-S|-c",
    optionsEndAt: 0,
    forms: [
      ["-ls|-list", READS],
      ["", all(RUNS_CODE, wraps())],
    ],
    examples: { ask: ["screen -dmS a git push"] },
  },
];
