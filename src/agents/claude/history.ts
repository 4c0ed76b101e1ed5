import { basename, dirname, join } from "node:path";
import { type JsonObject, objectOf, stringOf } from "../../core/json.ts";
import { below } from "../../core/paths.ts";
import type { History, Transcript } from "../history.ts";
import { firstRecord, mergeThreads, pathsIn, unrecognised } from "../history-files.ts";
import { PastThread } from "./past-thread.ts";
import { projectFolder, subagentFolder, userFolder } from "./paths.ts";
import { UsageReader } from "./usage.ts";

/** The CLI cuts the name of a project's folder here, and adds a hash. */
const MAX_NAME_CHARS = 200;

/** By folder, so that a folder's subagent files are not read again for each of its sessions. */
const neighbours = new Map<string, Map<unknown, string[]>>();

export const history: History = {
  label: "Claude Code",
  folder: (env) => join(userFolder(env), "projects"),
  find(root, env) {
    const own = projectFolder(root, env);
    const name = basename(own).slice(0, MAX_NAME_CHARS);
    // A folder's name cannot tell `app/web` from `app-web`, but the records can.
    return pathsIn(dirname(own), new RegExp(`^${name}`))
      .flatMap((folder) => pathsIn(folder, /\.jsonl$/))
      .flatMap((file) => recognise(file) ?? unrecognised(file) ?? [])
      .filter(({ cwd, files: [file = ""] }) => (cwd === null ? dirname(file) === own : below(root, cwd) !== null));
  },
  recognise,
};

function recognise(file: string): Transcript | null {
  const head =
    firstRecord(file, ({ sessionId, cwd }) => typeof sessionId === "string" && typeof cwd === "string", isPreamble) ??
    firstRecord(file, ({ sessionId, type }) => typeof sessionId === "string" && typeof type === "string") ??
    firstRecord(file, isPreamble);
  if (!head) return null;
  // A fork's first records may still name the session that they were copied from.
  const named = /^[0-9a-f-]{36}(?=\.jsonl$)/.exec(basename(file))?.[0];
  const id = stringOf(head.agentId) ?? named ?? String(head.sessionId);
  const inOwnFolder = pathsIn(subagentFolder(file), /(^|\/)agent-[^/]*\.jsonl$/, true);
  const beside = head.isSidechain ? [] : (subagentsIn(dirname(file)).get(id) ?? []);
  const files = [file, ...inOwnFolder, ...beside];
  return {
    id,
    cwd: stringOf(head.cwd) ?? null,
    files,
    events(listener) {
      const shared = { usage: new UsageReader(), transcript: file, tasks: new Set<string>() };
      return mergeThreads(
        files.map((each) => ({ file: each, translator: () => new PastThread(shared) })),
        listener,
      );
    },
  };
}

/** A file of an older release may begin with hundreds of these, or hold nothing else. */
function isPreamble({ type, leafUuid }: JsonObject): boolean {
  return (type === "summary" && typeof leafUuid === "string") || type === "file-history-snapshot";
}

/** Some releases put a subagent's file beside the session's. These are those of a folder, by session. */
function subagentsIn(folder: string): Map<unknown, string[]> {
  const known = neighbours.get(folder);
  if (known) return known;
  const bySession = new Map<unknown, string[]>();
  for (const file of pathsIn(folder, /^agent-.*\.jsonl$/)) {
    const first = firstRecord(file, ({ sessionId }) => typeof sessionId === "string");
    // The CLI started these by itself as it opened, so they belong to no prompt and stay runs of their own.
    if (!first || objectOf(first.message).content === "Warmup") continue;
    bySession.set(first.sessionId, [...(bySession.get(first.sessionId) ?? []), file]);
  }
  neighbours.set(folder, bySession);
  return bySession;
}
