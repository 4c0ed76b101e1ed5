import type { Call } from "../events.ts";
import { objectOf } from "../json.ts";
import { isSecretFile } from "../shell/secret-files.ts";
import { shellQuote } from "../text.ts";
import { riskOfSql } from "./code/sql.ts";
import { type Access, type Impact, type Impacts, type Inspector, irreversible, opaque, READS } from "./impacts.ts";
import { type Argument, flatten, isSwitchedOn, textsAt } from "./mcp-arguments.ts";
import { type Intent, intentOf, wordsOf } from "./mcp-names.ts";

// No MCP server tells a hook what its tools do. Their names and arguments follow habits, and those are judged here.

const MAY_WRITE = opaque("is a tool that may write");
const HAZARDS: Partial<Record<Intent, Impacts>> = {
  send: irreversible("sends a message or a file"),
  publish: irreversible("publishes something"),
  merge: irreversible("merges a change"),
  pay: irreversible("moves money"),
  operate: irreversible("starts, stops or resets something on a server"),
  delete: irreversible("deletes or overwrites something"),
};
const SQL_IMPACTS = { reads: READS, changes: MAY_WRITE, destroys: irreversible("drops or overwrites data") };

/** Keys that choose among a tool's operations, as in `{ action: "send" }`. */
const OPERATION_KEY = /\b(action|operation|op|method|command)( id| name)?$/;
const COMMAND_KEY = /\b(commands?|cmd)$/;
const FOLDER_KEY = /^(cwd|workdir|work dir|working (dir|directory)|dir|directory)$/;
/** A tool that is named after one of these programs, such as `kubectl_apply`, does what that command does. */
const PROGRAMS = /^(kubectl|helm|terraform|pulumi|gcloud|az|aws)$/;
const SHELL_WORDS = /^(shell|bash|terminal|command|cmd|process|exec|execute|run)$/;
const SQL_WORDS = /^(sql|query|statement|migration|execute|exec|run)$/;
const SQL_START = /^\s*(--|\/\*|(select|with|insert|update|delete|drop|truncate|alter|create|begin|merge|revoke)\s)/i;

const PATH_WORD = /^((file)?(path|name)s?|files?|dirs?|directory|directories|folders?)$/;
/** These name the place that a tool works in, and not a file that it changes. */
const ROOT_WORD = /^(project|repo|repository|root|workspace|working|cwd|base)$/;
const SOURCE_WORD = /^(source|src|from|old|input|in|template)$/;
const TARGET_WORD = /^(destination|dest|dst|target|to|new|output|out|save|download|downloads)$/;
/** These make `path` an address inside a document or a server, as in `name_path` or `json_path`. */
const NOT_A_FILE_WORD = /^(name|symbol|json|xml|url|api|key|field|property)$/;

/** The impacts of a call to `mcp__SERVER__TOOL`. */
export function impactsOfMcpTool(call: Call, inspector: Inspector): Impacts {
  const args = flatten(objectOf(call.input));
  const words = wordsOf(call.tool.split("__").slice(2).join("_"));
  const intent = intentWith(words, args);
  const statements = sqlIn(words, args);
  // A tool such as `execute_sql` does what its statements do.
  const onlyReads = intent === "read" || (intent === "unknown" && statements.length > 0);
  return [
    ...(HAZARDS[intent] ?? (onlyReads ? READS : MAY_WRITE)),
    ...statements.flatMap((sql) => SQL_IMPACTS[riskOfSql(sql)]),
    ...commandsIn(words, args, intent).flatMap(inspector.shell),
    ...impactsOnPaths(call, words, args, intent, inspector),
  ];
}

function impactsOnPaths(
  call: Call,
  words: readonly string[],
  args: readonly Argument[],
  intent: Intent,
  { touch }: Inspector,
): Impacts {
  const named = args.flatMap(({ key, value }) => {
    const access = accessOfArgument(key, intent);
    const path = typeof value === "string" ? localPath(value) : null;
    return access && path ? touch(access, [path]) : [];
  });
  const impacts = [...named, ...touch(accessFor(intent), call.paths)];
  const uploadsSecret =
    words.includes("upload") && impacts.some((each) => each.type === "path" && isSecretFile(each.path));
  if (uploadsSecret) return [...irreversible("uploads a secret file"), ...impacts];
  return intent === "unknown" ? impacts.map(asGuess) : impacts;
}

function asGuess(impact: Impact): Impact {
  return impact.type === "path" ? { ...impact, isGuess: true } : impact;
}

/** An operation that the arguments name decides for a tool whose own name says little, and can always make it stricter. */
function intentWith(words: readonly string[], args: readonly Argument[]): Intent {
  const named = intentOf(words);
  if (HAZARDS[named]) return named;
  const chosen = chosenOperation(named === "read" ? [] : words, args);
  const intent = chosen === "unknown" || (chosen === "read" && named !== "unknown") ? named : chosen;
  if (intent !== "write" && intent !== "move") return intent;
  if (isSwitchedOn(args, /^(in )?(trash|trashed|deleted?)$/)) return "delete";
  if (isSwitchedOn(args, /^(submit|send|publish)$/)) return "publish";
  const isInHostedRepository = textsAt(args, /^owner$/).length > 0 && textsAt(args, /^repo$/).length > 0;
  return isInHostedRepository ? "publish" : intent;
}

/** `subject` is what the operation acts on, so that `create` in a tool for issues is read as creating an issue. */
function chosenOperation(subject: readonly string[], args: readonly Argument[]): Intent {
  // An HTTP method is judged together with its address.
  const httpMethod = requestIn(args)?.method;
  const [operation] = textsAt(args, OPERATION_KEY).filter((text) => text !== httpMethod && /^[\w.-]{1,60}$/.test(text));
  return operation === undefined ? "unknown" : intentOf([...wordsOf(operation), ...subject]);
}

function requestIn(args: readonly Argument[]): { method: string; url: string } | null {
  const [method] = textsAt(args, /^method$/);
  const [url] = textsAt(args, /^url$/);
  return method !== undefined && url !== undefined ? { method, url } : null;
}

/** The shell text that does what the call does, where its name or its arguments spell that out. */
function commandsIn(words: readonly string[], args: readonly Argument[], intent: Intent): string[] {
  const request = requestIn(args);
  if (request) return [`curl -X ${shellQuote(request.method.toUpperCase())} ${shellQuote(request.url)}`];
  const onlyLooks = intent === "read" || intent === "examine";
  if (PROGRAMS.test(words[0] ?? "") && !onlyLooks) return [words.join(" ")];
  // To any other tool, a `command` of one word names an operation.
  const isShell = words.some((word) => SHELL_WORDS.test(word));
  const commands = textsAt(args, COMMAND_KEY).filter((text) => isShell || text.includes(" "));
  const [folder] = textsAt(args, FOLDER_KEY);
  return folder === undefined ? commands : commands.map((text) => `cd ${shellQuote(folder)}\n${text}`);
}

/** The `query` of a search is not SQL, even if it says "delete from a list". */
function sqlIn(words: readonly string[], args: readonly Argument[]): string[] {
  const runsSql = words.some((word) => SQL_WORDS.test(word)) && !words.includes("docs");
  const queries = runsSql ? textsAt(args, /^(statements?|query|queries)$/) : [];
  return [...textsAt(args, /\bsql\b/), ...queries.filter((text) => SQL_START.test(text))];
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
  if (!key.includes("file") && has(NOT_A_FILE_WORD)) return null;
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
