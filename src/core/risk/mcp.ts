import type { Call } from "../events.ts";
import { isObject, type JsonObject, objectOf } from "../json.ts";
import { shellQuote } from "../text.ts";
import { riskOfSql } from "./code/sql.ts";
import { type Access, type Impact, type Impacts, type Inspector, irreversible, opaque, READS } from "./impacts.ts";
import { type Intent, intentOf, wordsOf } from "./mcp-names.ts";

// No MCP server tells a hook what its tools do. Their names and arguments follow habits, and those are judged here.

const MAY_WRITE = opaque("is a tool that may write");
const HAZARDS: Partial<Record<Intent, Impacts>> = {
  send: irreversible("sends a message or a file"),
  publish: irreversible("publishes something"),
  merge: irreversible("merges a change"),
  pay: irreversible("moves money"),
  delete: irreversible("deletes something"),
};
const SQL_IMPACTS = { reads: READS, changes: MAY_WRITE, destroys: irreversible("drops or overwrites data") };

/** Arguments that choose among a tool's operations, as in `{ action: "send" }`. */
const OPERATION_KEYS = ["action", "operation", "op", "method", "command"];
const SHELL_WORDS = /^(shell|bash|terminal|command|cmd|process|exec|execute|run)$/;
const SQL_WORDS = /^(sql|query|statement|migration|execute|exec|run)$/;
const SQL_START = /^\s*(--|\/\*|(select|with|insert|update|delete|drop|truncate|alter|create|begin|merge|revoke)\s)/i;

const PATH_WORD = /^((file)?(path|name)s?|files?|dirs?|directory|directories|folders?)$/;
/** These name the place that a tool works in, and not a file that it changes. */
const ROOT_WORD = /^(project|repo|repository|root|workspace|working|cwd|base)$/;
const SOURCE_WORD = /^(source|src|from|old|input|in|template)$/;
const TARGET_WORD = /^(destination|dest|dst|target|to|new|output|out|save|download|downloads)$/;
/** Deep enough for `{ files: [{ path }] }` inside a wrapper such as `params`. */
const MAX_DEPTH = 4;

/** The effects of a call to `mcp__SERVER__TOOL`. */
export function impactsOfMcpTool(call: Call, inspector: Inspector): Impacts {
  const args = objectOf(call.input);
  const words = wordsOf(call.tool.split("__").slice(2).join("_"));
  const intent = intentWith(words, args);
  const sql = sqlIn(words, args);
  // A tool such as `execute_sql` does what its statement does.
  const onlyReads = intent === "read" || (intent === "unknown" && sql !== null);
  const own = HAZARDS[intent] ?? (onlyReads ? READS : MAY_WRITE);
  const carried = sql === null ? commandIn(words, args, inspector) : SQL_IMPACTS[riskOfSql(sql)];
  const paths = pathArguments(args, intent, 1).flatMap(({ access, path }) => inspector.touch(access, [path]));
  const touched = [...paths, ...inspector.touch(accessFor(intent), call.paths)];
  return [...own, ...carried, ...(intent === "unknown" ? touched.map(asGuess) : touched)];
}

function asGuess(impact: Impact): Impact {
  return impact.type === "path" ? { ...impact, isGuess: true } : impact;
}

/** An operation that the arguments name decides for a tool whose own name says little, and can always make it stricter. */
function intentWith(words: readonly string[], args: JsonObject): Intent {
  const named = intentOf(words);
  if (HAZARDS[named]) return named;
  const operation = OPERATION_KEYS.map((key) => args[key]).find(
    (value) => typeof value === "string" && /^[\w.-]{1,60}$/.test(value),
  );
  // An HTTP method is judged with its address.
  const isChosen = typeof operation === "string" && !(operation === args.method && args.url !== undefined);
  const chosen = isChosen ? intentOf([...wordsOf(operation), ...(named === "read" ? [] : words)]) : "unknown";
  const intent = chosen === "unknown" || (chosen === "read" && named !== "unknown") ? named : chosen;
  const isInHostedRepository = args.owner !== undefined && args.repo !== undefined;
  return isInHostedRepository && (intent === "write" || intent === "move") ? "publish" : intent;
}

/** A command or a request in the arguments is judged as it would be in a shell. */
function commandIn(words: readonly string[], args: JsonObject, { shell }: Inspector): Impacts {
  const { url, method } = args;
  if (typeof url === "string" && typeof method === "string")
    return shell(`curl -X ${shellQuote(method.toUpperCase())} ${shellQuote(url)}`);
  const command = args.command ?? args.cmd;
  const runsCommands = words.some((word) => SHELL_WORDS.test(word));
  return runsCommands && typeof command === "string" ? shell(command) : READS;
}

/** The `query` of a search is not SQL, even if it says "delete from a list". */
function sqlIn(words: readonly string[], args: JsonObject): string | null {
  if (typeof args.sql === "string") return args.sql;
  const text = args.statement ?? args.query;
  const runsSql = words.some((word) => SQL_WORDS.test(word)) && !words.includes("docs");
  return runsSql && typeof text === "string" && SQL_START.test(text) ? text : null;
}

function pathArguments(args: JsonObject, intent: Intent, depth: number): { access: Access; path: string }[] {
  return Object.entries(args).flatMap(([key, value]) => {
    const access = accessOfArgument(wordsOf(key), intent);
    return [value].flat().flatMap((each) => {
      if (isObject(each)) return depth < MAX_DEPTH ? pathArguments(each, intent, depth + 1) : [];
      const path = typeof each === "string" ? localPath(each) : null;
      return access && path ? [{ access, path }] : [];
    });
  });
}

/** Null for an argument that is no path. */
function accessOfArgument(key: readonly string[], intent: Intent): Access | null {
  const has = (pattern: RegExp): boolean => key.some((word) => pattern.test(word));
  const last = key.at(-1) ?? "";
  const isName = /^names?$/.test(last) && !key.includes("file");
  // `source` and `destination` alone are paths only to a tool that moves or copies.
  const transfers = intent === "move" || intent === "copy";
  const isEnd = transfers && (SOURCE_WORD.test(last) || TARGET_WORD.test(last));
  if (!isEnd && last !== "uri" && (isName || !PATH_WORD.test(last))) return null;
  if (has(ROOT_WORD)) return "list";
  // A `target_file` is whatever the tool acts on.
  const isOutput = has(TARGET_WORD) && (transfers || !key.includes("target"));
  if (isOutput) return "write";
  if (has(SOURCE_WORD)) return intent === "move" ? "move" : "read";
  return accessFor(intent);
}

/** A tool whose name says nothing is taken to write the paths that it is given. */
function accessFor(intent: Intent): Access {
  if (intent === "delete" || intent === "move") return intent;
  return intent === "write" || intent === "unknown" ? "write" : "read";
}

/** Null for text that is no path on this machine. */
function localPath(text: string): string | null {
  if (text.startsWith("file://")) return text.slice("file://".length);
  return text === "" || text.includes("\n") || /^[a-z][\w+.-]*:\/\//i.test(text) ? null : text;
}
