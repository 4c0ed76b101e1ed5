import { basename, dirname, join } from "node:path";
import { stringOf } from "../../core/json.ts";
import { below } from "../../core/risk/place.ts";
import type { History, Transcript } from "../history.ts";
import { cutTranscript, firstRecord, mergeThreads, pathsIn } from "../history-files.ts";
import { PastThread } from "./past-thread.ts";
import { projectFolder, subagentFolder, userFolder } from "./paths.ts";
import { UsageReader } from "./usage.ts";

/** The CLI cuts the name of a project's folder here, and adds a hash. */
const MAX_NAME_CHARS = 200;

export const history: History = {
  label: "Claude Code",
  folder: (env) => join(userFolder(env), "projects"),
  find(root, env) {
    const own = projectFolder(root, env);
    const name = basename(own).slice(0, MAX_NAME_CHARS);
    // A folder's name cannot tell `app/web` from `app-web`, but the records can.
    return pathsIn(dirname(own), new RegExp(`^${name}`))
      .flatMap((folder) => pathsIn(folder, /\.jsonl$/))
      .flatMap((file) => recognise(file) ?? cutTranscript(file) ?? [])
      .filter(({ cwd, files: [file = ""] }) => (cwd === null ? dirname(file) === own : below(root, cwd) !== null));
  },
  recognise,
};

function recognise(file: string): Transcript | null {
  const head =
    firstRecord(file, ({ sessionId, cwd }) => typeof sessionId === "string" && typeof cwd === "string") ??
    firstRecord(file, ({ sessionId, type }) => typeof sessionId === "string" && typeof type === "string");
  if (!head) return null;
  const subagents = pathsIn(subagentFolder(file), /(^|\/)agent-[^/]*\.jsonl$/, true);
  const files = [file, ...subagents];
  // A fork's first records may still name the session that they were copied from.
  const named = /^[0-9a-f-]{36}(?=\.jsonl$)/.exec(basename(file))?.[0];
  return {
    id: stringOf(head.agentId) ?? named ?? String(head.sessionId),
    cwd: stringOf(head.cwd) ?? null,
    files,
    events(listener) {
      const shared = { usage: new UsageReader(() => null), tasks: new Set<string>() };
      return mergeThreads(
        files.map((each) => ({ file: each, translator: () => new PastThread(shared) })),
        listener,
      );
    },
  };
}
