import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../../core/digest.ts";
import { stringOf } from "../../core/json.ts";
import { below } from "../../core/risk/place.ts";
import type { History, Transcript } from "../history.ts";
import { cutTranscript, firstRecord, mergeThreads, pathsIn } from "../history-files.ts";
import { PastThread } from "./past-thread.ts";
import { userFolder } from "./paths.ts";

export const history: History = {
  label: "Gemini CLI",
  folder: (env) => join(userFolder(env), "tmp"),
  find(root, env) {
    return pathsIn(history.folder(env), /./).flatMap((folder) => {
      // Earlier releases name the folder by a hash, and leave no note in it.
      const cwd = basename(folder) === sha256(root) ? root : projectOf(folder);
      if (cwd === null || below(root, cwd) === null) return [];
      return pathsIn(join(folder, "chats"), /\.jsonl$/).flatMap(
        (file) => transcriptOf(file, cwd) ?? cutTranscript(file) ?? [],
      );
    });
  },
  recognise: (file) => transcriptOf(file, projectOf(dirname(dirname(file)))),
};

function projectOf(folder: string): string | null {
  const note = join(folder, ".project_root");
  return existsSync(note) ? readFileSync(note, "utf8").trim() : null;
}

function transcriptOf(file: string, cwd: string | null): Transcript | null {
  const head = firstRecord(file, ({ projectHash, type }) => typeof projectHash === "string" || type === "gemini");
  if (!head) return null;
  const id = stringOf(head.sessionId) || basename(file, ".jsonl");
  const hasTurns = firstRecord(file, ({ type }) => type === "gemini") !== null;
  // Resuming leaves an empty transcript of the same session, which must not claim its subagents.
  const files = [file, ...(hasTurns ? pathsIn(join(dirname(file), basename(id)), /\.jsonl$/) : [])];
  const threadOf = (each: string): PastThread =>
    new PastThread(cwd ?? undefined, each === file ? undefined : basename(each, ".jsonl"));
  return {
    id,
    cwd,
    files,
    events: (listener) =>
      mergeThreads(
        files.map((each) => ({ file: each, translator: () => threadOf(each) })),
        listener,
      ),
  };
}
