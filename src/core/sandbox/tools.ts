// The programs that cannot do their work in the sandbox, because they need credentials, a socket or a direct connection.
import { posix } from "node:path";
import { programName } from "../risk/catalogue.ts";
import { addressesIn, isLoopback } from "./addresses.ts";

interface Tool {
  programs: RegExp;
  /** What it needs. It completes "needs …". */
  needs: string;
  /** Matches the arguments, joined by spaces, of the uses that need that. By default, all do. */
  when?: RegExp;
  /** The uses that may leave the sandbox unasked, if the guard finds that they only read. By default, none. */
  reads?: RegExp;
}

const CREDENTIALS = "your credentials";
const CONNECTION = "a direct connection";
const ANY = /^/;

const TOOLS: readonly Tool[] = [
  { programs: /^(gh|glab|aws|gcloud|gsutil|az)$/, needs: CREDENTIALS, reads: ANY },
  {
    programs: /^kubectl$/,
    needs: CREDENTIALS,
    when: /^(?!.*(kustomize|--dry-run=client|--client|--help))/,
    reads: /(^| )(get|describe|logs|top|events|version|explain|cluster-info|api-resources|current-context)( |$)/,
  },
  { programs: /^helm$/, needs: CREDENTIALS, when: /^(list|ls|status|history)( |$)/, reads: ANY },
  {
    programs: /^(docker|podman|nerdctl|docker-compose)$/,
    needs: "the container engine",
    when: /^(?!(--version|-v|--help|help)$)/,
    reads: /^((container|image|volume|network) )?(ps|ls|images|logs|top|port|stats|info|version)( |$)/,
  },
  { programs: /^(ssh|scp|sftp)$/, needs: "your ssh keys", when: /^(?!-V$)/ },
  { programs: /^rsync$/, needs: "your ssh keys", when: /(^| )[\w.@][\w.@-]*:/ },
  { programs: /^(sudo|doas)$/, needs: "root" },
  { programs: /^(dig|nslookup|host|ping|whois)$/, needs: CONNECTION, reads: /^(?!(.* )?-[fk])/ },
  { programs: /^systemctl$/, needs: "the system's services", reads: /^(--user )?(status|is-\w+|list-[\w-]+)( |$)/ },
  {
    programs: /^(psql|pg_dump|pg_isready|mysql|mysqldump|redis-cli|mongosh)$/,
    needs: CONNECTION,
    when: /(^| )(-h ?|--host[= ])(?!localhost|127\.|::1|\/)\w|:\/\/([^ @]*@)?(?![^ ]*@|localhost|127\.|\[::1)\w/,
  },
];

/** With such an option, a read could load a program, print a file, or send credentials to another server. */
const REDIRECTS_READ =
  /^-(-[\w-]*(file|config|plugin|endpoint|server|host|input|renderer|web|cert)[\w-]*(=|$)|s|H(?!$)|w$)|-file=|fileb?:\/\/|(^|=)@/;
const HARMLESS_OPTION = /^--(profile|name-only)(=|$)/;

/** These choose among a person's own accounts, or only change how the output looks. */
const HARMLESS_VARIABLE =
  /^(AWS_(PROFILE|(DEFAULT_)?REGION)|GH_REPO|GIT_TERMINAL_PROMPT|NO_COLOR|CI|LANG|LC_ALL|TZ|TERM|\w*PAGER)$/;

export function isHarmlessVariable(name: string, value: string): boolean {
  return HARMLESS_VARIABLE.test(name) && (!name.endsWith("PAGER") || value === "" || value === "cat");
}

/** Null for a command that works in the sandbox. */
export function needOf([program = "", ...args]: readonly string[]): { needs: string; mayBeRead: boolean } | null {
  const text = args.join(" ");
  const tool = TOOLS.find(({ programs }) => programs.test(programName(program)));
  if (!tool || tool.when?.test(text) === false) return null;
  // An emulator on this machine takes any key.
  if (text.includes("--endpoint-url") && addressesIn(text).some(({ host }) => isLoopback(host))) return null;
  const isRedirected = args.some((word) => REDIRECTS_READ.test(word) && !isHarmlessOption(program, word));
  return { needs: tool.needs, mayBeRead: tool.reads?.test(text) === true && !isRedirected };
}

/** `-s` is kubectl's server, but gh's state. */
function isHarmlessOption(program: string, word: string): boolean {
  return HARMLESS_OPTION.test(word) || (word === "-s" && program !== "kubectl");
}

const RUNS_NO_PROJECT_CODE =
  /^(gh|glab|aws|gcloud|gsutil|az|kubectl|ssh|scp|sftp|rsync|curl|wget|kill|pkill|killall|systemctl|service|mail|sendmail|psql|pg_dump|mysql|redis-cli|dropdb|createdb|cp|mv|rm|rmdir|mkdir|ln|touch|chmod|chown|tee|cat|head|tail|ls|grep|dd|install|truncate|sudo|doas)$/;

/** Whether the program only moves or reads data, unless its arguments tell it to run something. */
export function onlyHandlesData([program = "", ...args]: readonly string[]): boolean {
  const name = programName(program);
  // These take their options from the project, or run its code in a container.
  if (name === "docker") return /^(ps|logs|stop|start|restart|kill|rm|rmi|pull|push|inspect)$/.test(args[0] ?? "");
  if (name === "rsync" && args.some((word) => /^(-\w*e|--rsh|--rsync-path)/.test(word))) return false;
  if (name === "psql" && args.some((word) => /^(-f|--file)|\\/.test(word))) return false;
  return RUNS_NO_PROJECT_CODE.test(name);
}

/** The code that it runs is on the command line, or is whatever the job chose to download. */
export function runsChosenCode([program = "", ...args]: readonly string[]): boolean {
  const name = posix.basename(program);
  if (/^(npx|bunx|uvx|pipx|eval|awk|xargs|find)$/.test(name)) return true;
  if (/^(npm|pnpm|yarn|bun|pip[\d.]*|uv|cargo|go|gem|bundle)$/.test(name))
    return /^(i|install|add|ci|exec|dlx|x|get|update|pip|tool)$/.test(args[0] ?? "");
  const isInterpreter = /^(node|deno|python[\d.]*|ruby|perl|php|(ba|z|da)?sh)$/.test(name);
  return isInterpreter && /^(-\w*[ceEpr]|--eval|--print|eval)(=|$)/.test(args[0] ?? "");
}

/** The files that a program takes its commands from, although its words do not name them. */
export function taskFilesOf([program = ""]: readonly string[]): string[] {
  const name = posix.basename(program);
  if (name === "make") return ["Makefile", "makefile", "GNUmakefile"];
  if (name === "just") return ["justfile", "Justfile"];
  return /^(npm|pnpm|yarn|bun)$/.test(name) ? ["package.json"] : [];
}
