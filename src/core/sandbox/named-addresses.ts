// The hosts and ports that a call names, which are open while it runs.
import { posix } from "node:path";
import type { Call } from "../events.ts";
import { Args } from "../shell/args.ts";
import { type Address, addressesIn, bareAddress, isLoopback } from "./addresses.ts";

const MAX_ADDRESSES = 50;

/** To these programs a URL is only text. */
const ONLY_TEXT = /^(echo|printf|cat|tee|grep|rg|sed|awk|jq|tr|test|\[|:|true|false|export)$/;
const WEB_CLIENT = /^(curl|wget|http|https|xh)$/;
/** The options with which clients of databases take a port. */
const PORT_OPTIONS: Readonly<Record<string, string>> = {
  psql: "-p|--port",
  pg_isready: "-p|--port",
  pg_dump: "-p|--port",
  createdb: "-p|--port",
  mysql: "-P|--port",
  mariadb: "-P|--port",
  "redis-cli": "-p",
  mongosh: "--port",
};

/** `values` are those of the variables that the command line sets for it. */
export function addressesOfCommand(words: readonly string[], values: readonly string[]): Address[] {
  const [program = "", ...args] = words;
  const name = posix.basename(program);
  if (ONLY_TEXT.test(name) || (name === "git" && args.includes("commit"))) return [];
  const urls = [...args, ...values].flatMap(addressesIn);
  const local = args.flatMap((word) => bareAddress(word)).filter(({ host }) => isLoopback(host));
  const bare = WEB_CLIENT.test(name) ? args.filter(looksLikeHost).flatMap((word) => bareAddress(word, 80)) : [];
  return [...urls, ...local, ...bare, ...portsOf(name, args)].slice(0, MAX_ADDRESSES);
}

/** `-o page.html` names no host. */
function looksLikeHost(word: string, at: number, words: readonly string[]): boolean {
  return /^([\w-]+\.[\w.-]+|localhost)([:/]|$)/.test(word) && !/^(-\w*[oODcbT]|--output)$/.test(words[at - 1] ?? "");
}

function portsOf(name: string, args: readonly string[]): Address[] {
  if (/^(nc|ncat)$/.test(name)) return bareAddress(args.slice(-2).join(":")).filter(({ host }) => isLoopback(host));
  const options = Object.hasOwn(PORT_OPTIONS, name) ? PORT_OPTIONS[name] : undefined;
  const ports = options ? new Args(args, { valued: options }).values(options) : [];
  return ports.flatMap((port) => bareAddress(`localhost:${port}`));
}

/** For a tool that fetches. What a file tool writes, or a subagent is told, is only text. */
export function addressesOfTool({ kind, paths, input }: Call): Address[] {
  const mayFetch = (kind === "search" || kind === "other") && paths.length === 0;
  return mayFetch ? addressesIn(JSON.stringify(input ?? "")).slice(0, MAX_ADDRESSES) : [];
}
