import { READS, RUNS_CODE, risky, WORKS } from "../effects.ts";
import { all, type Entry, type Handler } from "../entry.ts";

const killsOthers = risky("may end processes that this job did not start (end your own with `kill $!` or a .pid file)");

/** Only the first word can be a signal: in `kill -9 -1`, the second means every process. */
const kill: Handler = ({ words }) => {
  const signalWords = words[0] === "-s" || words[0] === "-n" ? 2 : words[0]?.startsWith("-") ? 1 : 0;
  return words.slice(signalWords).every((target) => /^(-?%|--$)/.test(target)) ? WORKS : killsOthers;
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
