import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { stringOf } from "../../core/json.ts";
import { below } from "../../core/paths.ts";
import type { History, Transcript } from "../history.ts";
import { documentHead, fieldAtEnd } from "../history-documents.ts";
import { firstRecord, mergeThreads, pathsIn, unrecognised } from "../history-files.ts";
import { PastThread } from "./past-thread.ts";
import { userFolder } from "./paths.ts";

const EXTENSION = /\.jsonl?$/;

/** One transcript file. Older releases wrote one JSON document, and today's write JSON Lines. */
interface Chat {
  file: string;
  session: string;
  isSubagent: boolean;
}

/** By folder, so that naming many of its files does not read each of the others many times. */
const neighbours = new Map<string, Chat[]>();

export const history: History = {
  label: "Gemini CLI",
  folder: (env) => join(userFolder(env), "tmp"),
  find(root, env) {
    return pathsIn(history.folder(env), /./).flatMap((folder) => {
      // Earlier releases name the folder by a hash, and leave no note in it.
      const cwd = basename(folder) === sha256(root) ? root : projectOf(folder);
      if (cwd === null || below(root, cwd) === null) return [];
      const files = pathsIn(join(folder, "chats"), EXTENSION);
      const chats = files.flatMap((file) => chatOf(file) ?? []);
      const known = new Set(chats.map(({ file }) => file));
      const others = files.filter((file) => !known.has(file)).flatMap((file) => unrecognised(file) ?? []);
      return [...chats.map((chat) => transcriptOf(chat, chats, cwd)), ...others];
    });
  },
  recognise(file) {
    const chat = chatOf(file);
    if (!chat) return null;
    const folder = dirname(file);
    const chats = neighbours.get(folder) ?? pathsIn(folder, EXTENSION).flatMap((each) => chatOf(each) ?? []);
    neighbours.set(folder, chats);
    return transcriptOf(chat, chats, projectOf(dirname(folder)));
  },
};

function projectOf(folder: string): string | null {
  const note = join(folder, ".project_root");
  return existsSync(note) ? readFileSync(note, "utf8").trim() : null;
}

function chatOf(file: string): Chat | null {
  const document = documentHead(file);
  if (document) {
    const field = (name: string): string | undefined => stringOf(document[name]) ?? fieldAtEnd(file, name);
    const session = field("sessionId");
    if (!("messages" in document) || (session ?? field("projectHash")) === undefined) return null;
    return { file, session: session || nameOf(file), isSubagent: field("kind") === "subagent" };
  }
  const head = firstRecord(file, ({ projectHash, type }) => typeof projectHash === "string" || type === "gemini");
  return head && { file, session: stringOf(head.sessionId) || nameOf(file), isSubagent: head.kind === "subagent" };
}

function transcriptOf(main: Chat, beside: readonly Chat[], cwd: string | null): Transcript {
  const { file, session } = main;
  // Resuming leaves an empty transcript of the same session, which must not claim its subagents.
  const hasTurns = documentHead(file) !== null || firstRecord(file, ({ type }) => type === "gemini") !== null;
  const subagents = hasTurns && !main.isSubagent ? subagentsOf(main, beside) : [];
  const files = [file, ...subagents];
  const threadOf = (each: string): PastThread =>
    new PastThread(cwd ?? undefined, each === file ? undefined : nameOf(each));
  return {
    id: session,
    cwd,
    files,
    // When today's CLI resumes a document, it copies it to a file of the same name in JSON Lines, and goes on there.
    replaces: hasTurns && file.endsWith(".jsonl") ? file.replace(/l$/, "") : undefined,
    events: (listener) =>
      mergeThreads(
        files.map((each) => ({ file: each, translator: () => threadOf(each) })),
        listener,
      ),
  };
}

/** A session may have several main files. Names begin with a time, so a subagent goes with the last one before it. */
function subagentsOf(main: Chat, beside: readonly Chat[]): string[] {
  const later = beside.filter(({ file, session }) => session === main.session && nameOf(file) > nameOf(main.file));
  const nextMain = later.findIndex(({ isSubagent }) => !isSubagent);
  // Some releases put a subagent's file beside the session's, under the same id. Later ones give it a folder.
  const besideMain = later.slice(0, nextMain < 0 ? undefined : nextMain).map(({ file }) => file);
  return [...besideMain, ...pathsIn(join(dirname(main.file), basename(main.session)), EXTENSION)];
}

function nameOf(file: string): string {
  return basename(file).replace(EXTENSION, "");
}
