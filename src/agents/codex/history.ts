import { dirname, join } from "node:path";
import { below } from "../../core/paths.ts";
import type { History, Transcript } from "../history.ts";
import { leftOut, mergeThreads, pathsIn, unrecognised } from "../history-files.ts";
import { type Header, headerOf } from "./past-headers.ts";
import { type Conversation, PastThread } from "./past-thread.ts";
import { userFolder } from "./paths.ts";

const DAY_FOLDER = /\/\d{4}\/\d\d\/\d\d$/;
const TRANSCRIPT_NAME = /\.jsonl$|(^|\/)rollout-[^/]*\.(json|jsonl\.zst)$/;

/** The subagents that each thread started, by that thread's id. */
type Subagents = ReadonlyMap<string, readonly Header[]>;

/** By folder, so that naming many of its files does not read each of the others many times. */
const neighbours = new Map<string, Subagents>();

export const history: History = {
  label: "Codex",
  folder: (env) => join(userFolder(env), "sessions"),
  find(root, env) {
    const folders = [history.folder(env), join(userFolder(env), "archived_sessions")];
    const files = folders.flatMap((folder) => pathsIn(folder, TRANSCRIPT_NAME, true));
    const headers = files.flatMap((file) => headerOf(file) ?? []);
    const subagents = byParent(headers);
    const attached = new Set([...subagents.values()].flat());
    const conversations = headers
      .filter((header) => !attached.has(header))
      .map((main) => {
        if (main.cwd !== undefined) return transcriptOf(main, subagents);
        return leftOut(main.file, "does not say which project it belongs to. To replay it, name it.");
      });
    const known = new Set(headers.map(({ file }) => file));
    const others = files.filter((file) => !known.has(file)).flatMap((file) => unrecognised(file) ?? []);
    // All projects share these folders, so a file that does not name its own may be this one's.
    return [...conversations, ...others].filter(({ cwd }) => cwd === null || below(root, cwd) !== null);
  },
  recognise(file) {
    const main = headerOf(file);
    if (!main) return null;
    // A subagent that starts after midnight is filed under another day.
    const folder = dirname(file).replace(DAY_FOLDER, "");
    const subagents = neighbours.get(folder) ?? byParent(headersIn(folder, folder !== dirname(file)));
    neighbours.set(folder, subagents);
    return transcriptOf(main, subagents);
  },
};

function headersIn(folder: string, recursive: boolean): Header[] {
  return pathsIn(folder, /\.jsonl$/, recursive).flatMap((file) => headerOf(file) ?? []);
}

/** A subagent whose parent's file is gone goes to the main thread. If that is gone too, it is in no group. */
function byParent(headers: readonly Header[]): Subagents {
  const present = new Set<string | undefined>(headers.map(({ id }) => id));
  const groups = new Map<string, Header[]>();
  for (const header of headers) {
    if (header.parent === undefined) continue;
    const owner = [header.parent, header.session].find((id) => id !== header.id && present.has(id));
    if (owner !== undefined) groups.set(owner, [...(groups.get(owner) ?? []), header]);
  }
  return groups;
}

function transcriptOf(main: Header, subagents: Subagents): Transcript {
  const tree = new Map([[main.file, main]]);
  // The loop also visits what it adds, and so reaches the subagents of subagents.
  for (const { id } of tree.values()) for (const child of subagents.get(id) ?? []) tree.set(child.file, child);
  const headers = [...tree.values()];
  return {
    id: main.id,
    cwd: main.cwd ?? null,
    files: [...tree.keys()],
    untimed: main.format === "bare",
    events(listener) {
      const conversation: Conversation = { callers: new Map(), usage: new Map() };
      return mergeThreads(
        headers.map((header) => ({ file: header.file, translator: () => new PastThread(header, conversation) })),
        listener,
      );
    },
  };
}
