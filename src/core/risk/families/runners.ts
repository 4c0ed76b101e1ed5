import { READS, RUNS_CODE } from "../effects.ts";
import { all, type Entry, runsScriptIn, wraps } from "../entry.ts";

/** Wrappers that do work of their own, such as fetching the program, and so are never reads. */
export const RUNNERS: readonly Entry[] = [
  {
    programs: "npx|pnpx|bunx|uvx|corepack|dotenv|xvfb-run|strace|ltrace|valgrind",
    valued: "-p|-c|-e|-o|-n|--package|--call|--with|--from|--python|--extra|--group|--env-file|--name|--workspace",
    optionsEndAt: 0,
    forms: [["", all(RUNS_CODE, runsScriptIn("-c|--call"), wraps())]],
    examples: {
      write: ["npx -y cowsay hi", "npx rimraf dist"],
      ask: ["npx -p a -c 'npm publish'", "dotenv -e .env -- prisma migrate reset"],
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
