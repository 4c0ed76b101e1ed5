import { posix } from "node:path";
import { isSecretFile } from "../../shell/secret-files.ts";
import { isKnown, SECRET } from "../../shell/text.ts";
import { asksToDelete, holdsSecret } from "../code/requests.ts";
import type { Entry, Handler, Invocation } from "../entry.ts";
import { isLocal } from "../hosts.ts";
import { type Impacts, irreversible, opaque, READS, RUNS_CODE, SENDS_CHANGE, SENDS_SECRET } from "../impacts.ts";

const CURL_BODY =
  "-d|-F|-T|--data|--data-raw|--data-binary|--data-ascii|--data-urlencode|--json|--form|--form-string|--upload-file";
const CURL_FILES = "-o|-D|-c|--output|--dump-header|--cookie-jar|--trace|--trace-ascii|--stderr";
const WGET_BODY = "--post-data|--post-file|--body-data|--body-file";

interface Request {
  method: string;
  urls: readonly string[];
  /** Its body or bodies, as far as the command holds them. */
  bodies: readonly string[];
  /** Files whose content is sent. `-` is standard input. */
  uploads: readonly string[];
  headers: readonly string[];
}

const deletesRemotely = irreversible("asks a server to delete data", "data");

function impactsOfRequest(command: Invocation, request: Request): Impacts {
  const isStdin = (file: string): boolean => file === "-" || file === "/dev/stdin";
  const bodies = [...request.bodies, ...(request.uploads.some(isStdin) ? [command.stdin ?? ""] : [])];
  const files = request.uploads.filter((file) => !isStdin(file));
  const sendsSecret =
    request.urls.some(holdsSecret) ||
    [...bodies, ...files].some((text) => text.includes(SECRET)) ||
    files.some((file) => command.scope.resolve(file).some(isSecretFile));
  return [
    ...(sendsSecret ? SENDS_SECRET : []),
    ...impactsOfMethod({ ...request, bodies }),
    ...command.touch("read", files),
  ];
}

/** Posting to a local server is how that server is tested. Deleting still asks: the server may be a real database. */
function impactsOfMethod({ method, urls, bodies, headers }: Request): Impacts {
  if (/^(get|head|options)$/i.test(method)) return READS;
  const isLocalServer = urls.length > 0 && urls.every(isLocal);
  // A script that tests a local API sends a DELETE as a matter of course, so only a remote DELETE counts as lost data.
  if (/^delete$/i.test(method)) return isLocalServer ? SENDS_CHANGE : deletesRemotely;
  if (asksToDelete(urls, [...bodies, ...headers])) return deletesRemotely;
  return isLocalServer && isKnown(method) ? opaque("sends a change to a local server") : SENDS_CHANGE;
}

/** The file in `@file`, `name@file`, `name=@file;type=…`, `name==@file` or `name=<file`. */
function fileIn(body: string): string[] {
  const file = /^[\w.[\]-]*(?:==@|=@|=<|:=@|@)([^;]*)/.exec(body)?.[1];
  return file === undefined ? [] : [file];
}

function saves(command: Invocation, files: readonly string[]): Impacts {
  return command.touch(
    "write",
    files.filter((file) => file !== "-"),
  );
}

const curl: Handler = (command) => {
  const urls = [...command.operands, ...command.values("--url")];
  const bodies = command.values(CURL_BODY);
  const [method = bodies.length > 0 && !command.has("-G|--get") ? "POST" : "GET"] = command
    .values("-X|--request")
    .slice(-1);
  const [folder = "."] = command.values("--output-dir");
  const named = command.has("-O|--remote-name|--remote-name-all")
    ? urls.map((url) => `${folder}/${posix.basename(url)}`)
    : [];
  const sent = [...bodies, ...command.values("--url-query")];
  const uploads = [...command.values("-T|--upload-file"), ...sent.flatMap(fileIn)];
  return [
    ...impactsOfRequest(command, { method, urls, bodies: sent, uploads, headers: command.values("-H|--header") }),
    ...saves(command, [...command.values(CURL_FILES), ...named]),
    ...command.touch(
      "read",
      urls.flatMap((url) => /^file:\/\/(.*)/.exec(url)?.[1] ?? []),
    ),
    ...(command.has("-K|--config|-Q|--quote") ? RUNS_CODE : []),
  ];
};

const wget: Handler = (command) => {
  const [method = command.has(WGET_BODY) ? "POST" : "GET"] = command.values("--method");
  const [folder = "."] = command.values("-P|--directory-prefix");
  const isNamed = command.has("-O|--output-document|--spider");
  const files = isNamed ? [] : command.operands.map((url) => `${folder}/${posix.basename(url)}`);
  return [
    ...impactsOfRequest(command, {
      method,
      urls: command.operands,
      bodies: command.values("--post-data|--body-data"),
      uploads: command.values("--post-file|--body-file"),
      headers: command.values("--header"),
    }),
    ...saves(command, [...files, ...command.values("-O|-o|-a|--output-document|--output-file")]),
    ...(command.has("-i|--input-file|-e|--execute") ? RUNS_CODE : []),
  ];
};

const httpie: Handler = (command) => {
  const operands = [...command.operands];
  const given = /^(get|head|options|post|put|patch|delete)$/i.test(operands[0] ?? "") ? operands.shift() : undefined;
  const hasBody = command.stdin !== null || operands.slice(1).some((item) => /^[^=:]*(:?=(?!=)|@)/.test(item));
  const items = operands.slice(1);
  const isHeader = (item: string): boolean => /^[\w-]+:(?!=)/.test(item);
  const raw = command.values("--raw");
  return [
    ...impactsOfRequest(command, {
      method: given ?? (hasBody || raw.length > 0 ? "POST" : "GET"),
      urls: operands.slice(0, 1),
      bodies: [...items.filter((item) => !isHeader(item)), ...raw],
      uploads: ["-", ...items.flatMap(fileIn)],
      headers: items.filter(isHeader),
    }),
    ...saves(command, command.has("-d|--download") ? ["."] : command.values("-o|--output")),
  ];
};

export const HTTP: readonly Entry[] = [
  {
    programs: "curl",
    valued:
      `${CURL_BODY}|${CURL_FILES}|-X|-H|-u|-A|-b|-e|-m|-w|-x|-K|-r|--request|--header|--user|--user-agent|--cookie|--max-time|` +
      "--write-out|--connect-timeout|--retry|--retry-delay|--url|--url-query|--output-dir|--cacert|--cert|--key|--proxy|--resolve",
    forms: [["", curl]],
    examples: {
      read: ["curl -sS -o /dev/null -w '%{http_code}' https://example.com", "curl -G -d q=a https://example.com"],
      write: ["curl -fsSLO https://example.com/a.tgz", "curl -H 'A: b' --json '{}' localhost:3000/users"],
      ask: [
        "curl -sXPUT https://example.com/a",
        'curl -d a=1 "$URL"',
        "curl -d a=1 http://localhost@example.com",
        "curl -o ~/bin/a https://example.com/a",
      ],
    },
  },
  {
    programs: "wget",
    valued: `${WGET_BODY}|-O|-o|-a|-P|-T|-t|-i|--method|--header|--output-document|--output-file|--directory-prefix`,
    forms: [["", wget]],
    examples: {
      read: ["wget -qO- https://example.com"],
      write: ["wget https://example.com/a.tgz"],
      ask: ["wget --post-data a=1 https://example.com"],
    },
  },
  {
    programs: "http|https|xh",
    valued: "-a|-o|--auth|--output|--raw",
    forms: [["", httpie]],
    examples: {
      read: ["http example.com q==a"],
      write: ["http :3000/users name=a"],
      ask: ["http DELETE example.com/a", "http example.com a=1"],
    },
  },
];
