import { all, type Entry, type Handler } from "../entry.ts";
import { READS, RUNS_CODE, risky, WORKS } from "../impacts.ts";

/** Set for a command in a container, where the same number means another process. No shell can assign this name. */
export const IN_CONTAINER = "in a container";

export const killsOthers = risky(
  "may end processes that this job did not start (end your own by their numbers, with `kill $!`, or with a .pid file)",
  "machine",
);

/** What one look at the machine's table of processes costs, for the meter. The budget has room for about 80 looks. */
const LOOK_UP_CHARS = 50_000;

/** Only the first word can be a signal: in `kill -9 -1`, the second means every process. */
const kill: Handler = ({ words, scope, pathPolicy, meter }) => {
  const signalWords = words[0] === "-s" || words[0] === "-n" ? 2 : words[0]?.startsWith("-") ? 1 : 0;
  const targets = words.slice(signalWords).filter((target) => !/^(-?%|--$)/.test(target));
  const isOwn = (target: string): boolean => {
    if (!/^[1-9]\d{0,9}$/.test(target) || scope.get(IN_CONTAINER) === "yes") return false;
    meter.spend(LOOK_UP_CHARS);
    return pathPolicy.ownsProcess(Number(target));
  };
  return targets.every(isOwn) ? WORKS : killsOthers;
};

const typesOrStarts: Handler = (command) =>
  command.script(
    command.operands
      .slice(1)
      .filter((word) => !/^(Enter|C-m)$/.test(word))
      .join(" "),
  );

export const PROCESSES: readonly Entry[] = [
  {
    programs: "kill",
    forms: [["", (command) => (/^-[0lL]$/.test(command.words[0] ?? "") ? READS : kill(command))]],
    examples: {
      read: ["kill -0 1234"],
      write: ["npm start & pid=$!; kill -9 $pid", "kill %1", "kill $(cat server.pid)"],
      ask: ["kill 1234", "kill -9 -1", "lsof -ti :3000 | xargs kill"],
    },
  },
  {
    programs: "pkill|killall|kill-port|fkill",
    forms: [["", killsOthers]],
    examples: { ask: ["pkill -f vite", "npx kill-port 3000"] },
  },
  {
    programs: "fuser",
    forms: [
      ["-k|--kill", killsOthers],
      ["", READS],
    ],
    examples: { read: ["fuser 80/tcp"], ask: ["fuser -k 80/tcp"] },
  },
  {
    programs: "pm2",
    forms: [
      ["list|ls|status|logs|show", READS],
      ["kill|delete|stop|restart", killsOthers],
    ],
    examples: { read: ["pm2 ls"], ask: ["pm2 delete all"] },
  },
  {
    programs: "tmux",
    valued: "-L|-S|-t|-s|-n|-c",
    forms: [
      ["ls|list-*|has-session|capture-pane", READS],
      ["kill-*", killsOthers],
      ["new*|send*|split*|run*", all(RUNS_CODE, typesOrStarts)],
    ],
    examples: {
      read: ["tmux ls"],
      write: ["tmux new -d -s a 'npm start'"],
      ask: ["tmux kill-server", "tmux send-keys -t a 'git push' Enter"],
    },
  },
];
