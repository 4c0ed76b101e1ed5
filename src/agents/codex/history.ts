import { basename, dirname, join } from "node:path";
import { isObject, objectOf, stringOf } from "../../core/json.ts";
import { below } from "../../core/risk/place.ts";
import type { History, Transcript } from "../history.ts";
import { cutTranscript, firstRecord, mergeThreads, pathsIn } from "../history-files.ts";
import { type Header, PastThread } from "./past-thread.ts";
import { userFolder } from "./paths.ts";
import { depthOf } from "./records.ts";

const DAY_FOLDER = /\/\d{4}\/\d\d\/\d\d$/;

/** By folder, so that naming many of its files does not read each of the others many times. */
const neighbours = new Map<string, Map<string, Header[]>>();

export const history: History = {
  label: "Codex",
  folder: (env) => join(userFolder(env), "sessions"),
  find(root, env) {
    const folders = [history.folder(env), join(userFolder(env), "archived_sessions")];
    const headers = folders.flatMap((folder) => headersIn(folder, true));
    const subagents = bySession(headers);
    const mains = headers
      .filter(({ id, session, cwd }) => id === session && cwd !== undefined && below(root, cwd) !== null)
      .map((main) => transcriptOf(main, subagents));
    const known = new Set(headers.map(({ file }) => file));
    // All projects share these folders, so a file that was cut before it named its own may be this one's.
    const cut = folders
      .flatMap((folder) => pathsIn(folder, /\.jsonl$/, true))
      .flatMap((file) => (known.has(file) ? [] : (cutTranscript(file) ?? [])))
      .filter(({ cwd }) => cwd === null || below(root, cwd) !== null);
    return [...mains, ...cut];
  },
  recognise(file) {
    const main = headerOf(file);
    if (!main) return null;
    // A subagent that starts after midnight is filed under another day.
    const folder = dirname(file).replace(DAY_FOLDER, "");
    const subagents = neighbours.get(folder) ?? bySession(headersIn(folder, folder !== dirname(file)));
    neighbours.set(folder, subagents);
    return transcriptOf(main, subagents);
  },
};

function headersIn(folder: string, recursive: boolean): Header[] {
  return pathsIn(folder, /\.jsonl$/, recursive).flatMap((file) => headerOf(file) ?? []);
}

function headerOf(file: string): Header | null {
  const first = firstRecord(
    file,
    ({ type, payload }) => isObject(payload) && ["session_meta", "turn_context"].includes(stringOf(type) ?? ""),
  );
  if (!first) return null;
  const payload = objectOf(first.payload);
  const thread = stringOf(payload.id);
  const id = thread ?? basename(file, ".jsonl");
  const session = stringOf(payload.session_id) ?? id;
  return { file, id, thread, session, cwd: stringOf(payload.cwd), depth: depthOf(payload) ?? 1 };
}

/** The subagents of each session. */
function bySession(headers: readonly Header[]): Map<string, Header[]> {
  const groups = new Map<string, Header[]>();
  for (const header of headers)
    if (header.id !== header.session) groups.set(header.session, [...(groups.get(header.session) ?? []), header]);
  return groups;
}

function transcriptOf(main: Header, subagents: ReadonlyMap<string, readonly Header[]>): Transcript {
  const headers = [main, ...(subagents.get(main.id) ?? [])];
  return {
    id: main.id,
    cwd: main.cwd ?? null,
    files: headers.map(({ file }) => file),
    events(listener) {
      const seen = new Set<unknown>();
      return mergeThreads(
        headers.map((header) => ({ file: header.file, translator: () => new PastThread(header, seen) })),
        listener,
      );
    },
  };
}
