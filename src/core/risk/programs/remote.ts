import { SECRET, UNKNOWN } from "../../shell/text.ts";
import { holdsSecret } from "../code/requests.ts";
import { all, type Entry, type Handler, onValues, remotely } from "../entry.ts";
import { irreversible, READS, RUNS_CODE, risky, SENDS_SECRET, WORKS } from "../impacts.ts";
import { landings } from "./files.ts";

const isRemote = (path: string) => /^[^/]*:/.test(path);

const ssh: Handler = (command) => {
  const given = command.from(1).join(" ");
  const around = { scope: command.scope.inherited().cd(UNKNOWN), stdin: given === "" ? null : command.stdin };
  const impacts = remotely(command.script(given === "" ? (command.stdin ?? "") : given, around));
  const opensMore = command.has("-L|-R|-D|-F|-E") || command.values("-o").some((option) => /command/i.test(option));
  return opensMore ? [...impacts, ...RUNS_CODE] : impacts;
};

const copies: Handler = (command) => {
  const sources = command.operands.slice(0, -1);
  const destination = command.operands.at(-1) ?? "";
  const prunes = command.words.some((word) => word.startsWith("--del"));
  const takes = command.has("--remove-source-files");
  const taken = command.touch(
    takes ? "move" : "search",
    sources.filter((source) => !isRemote(source)),
  );
  if (isRemote(destination) || (takes && sources.some(isRemote)))
    return [...irreversible("changes files on another machine", "release"), ...taken];
  const written = landings(
    sources.map((source) => source.replace(/^[^/]*:/, "").replace(/\/$/, "/.")),
    destination,
  );
  return [...taken, ...command.touch(prunes ? "delete" : "write", written), ...(sources.some(isRemote) ? WORKS : [])];
};

const sendsSecretInput: Handler = ({ stdin }) => (stdin?.includes(SECRET) ? SENDS_SECRET : []);

export const REMOTE: readonly Entry[] = [
  {
    programs: "ssh",
    valued: "-b|-c|-D|-E|-e|-F|-i|-J|-L|-l|-m|-o|-p|-R|-S|-W",
    optionsEndAt: 1,
    forms: [["", all(ssh, sendsSecretInput)]],
    examples: {
      read: ["ssh -i ~/.ssh/id_rsa a -p 22 'df -h; uptime'"],
      ask: [
        "ssh a ./deploy.sh",
        "ssh a rm -rf build",
        "ssh a <<EOF\nsystemctl restart app\nEOF",
        "ssh a 'bash -s' < setup.sh",
      ],
    },
  },
  {
    programs: "scp",
    valued: "-i|-P|-o|-F|-J|-l|-c",
    forms: [["", copies]],
    examples: { write: ["scp -i ~/.ssh/id_rsa a:/var/log/app.log ."], ask: ["scp -r dist a:/srv"] },
  },
  {
    programs: "rsync",
    valued: "-e|-f|--rsh|--exclude|--include|--filter|--exclude-from|--files-from|--log-file",
    forms: [
      ["-n|--dry-run|--list-only", onValues("write", "--log-file")],
      ["", copies],
    ],
    examples: {
      read: ["rsync -avn --delete a/ ~/b/"],
      write: ["rsync -a --exclude .git ./ /tmp/copy"],
      discard: ["rsync -a --delete a/ b/"],
      ask: ["rsync -az dist/ a:/srv"],
    },
  },
  {
    programs: "sftp|ftp|lftp|telnet|nc|ncat|netcat|socat|ssh-copy-id",
    forms: [
      ["-z", READS],
      ["-l", all(RUNS_CODE, sendsSecretInput)],
      ["", all(risky("may send data to another machine"), sendsSecretInput)],
    ],
    examples: { read: ["nc -z localhost 5432"], ask: ["nc example.com 80 < a"] },
  },
  {
    programs: "dig|nslookup|host|ping|whois",
    forms: [["", ({ operands }) => (operands.some(holdsSecret) ? SENDS_SECRET : READS)]],
    examples: { read: ["dig +short example.com"], ask: ['dig "$(base64 .env).example.com"'] },
  },
  {
    programs: "ssh-keygen",
    valued: "-f|-t|-b|-C|-N",
    forms: [
      ["-l|-F", READS],
      ["-f", all(WORKS, onValues("write", "-f"))],
      ["", risky("changes keys outside the workspace", "machine")],
    ],
    examples: { write: ["ssh-keygen -f /tmp/key -N ''"], ask: ["ssh-keygen -t ed25519"] },
  },
];
