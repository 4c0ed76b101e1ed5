// Recognises copies of the secret files that `worktree.copy` brought.
import { join } from "node:path";
import { holdsKey, isEnvFile, isKeyFile, secretsInFile } from "../../core/audit/secret-files.ts";
import type { Worktree } from "../../core/job.ts";
import { readSmallFile } from "../read-small-file.ts";
import { topOf } from "./clone.ts";

export const MAX_SECRET_FILE_BYTES = 256 * 1024;

export interface SecretFile {
  text: string;
  secrets: string[];
  lines: string[];
}

/** Both the person's version and the job's, of each copied file that is a secret one. */
export function readSecretFiles(worktree: Worktree, copied: ReadonlySet<string>): SecretFile[] {
  return [...copied].flatMap((path) =>
    [worktree.path, topOf(worktree.source)].flatMap((top) => {
      const text = readSmallFile(join(top, path), MAX_SECRET_FILE_BYTES) ?? "";
      const secrets = secretsInFile(path, text);
      const isSecret = secrets.length > 0 || isEnvFile(path) || isKeyFile(path) || holdsKey(text);
      const lines = text.split("\n").flatMap((line) => line.replace(/^\s*#/, "").trim() || []);
      return isSecret && lines.length > 0 ? [{ text, secrets, lines }] : [];
    }),
  );
}

/**
 * Whether a file's text is a copy that git does not have yet. `readTracked` gives the text that the file had when the
 * job started, since a template such as `.env.example` may always have looked like a copy.
 */
export async function isNewCopy(
  originals: readonly SecretFile[],
  text: string,
  readTracked: () => Promise<string>,
): Promise<boolean> {
  if (!isCopy(originals, text)) return false;
  const tracked = await readTracked();
  const isAdded = (secret: string): boolean => text.includes(secret) && !tracked.includes(secret);
  return !isCopy(originals, tracked) || originals.some(({ secrets }) => secrets.some(isAdded));
}

/**
 * A copy, such as `.env.bak`, has one of the file's secrets and most of its lines. A source file with a secret written
 * in it is work, since the project would break without it.
 */
function isCopy(originals: readonly SecretFile[], candidate: string): boolean {
  return originals.some(({ text, secrets, lines }) => {
    const sharesMost = lines.filter((line) => candidate.includes(line)).length * 2 > lines.length;
    return candidate === text || (sharesMost && secrets.some((secret) => candidate.includes(secret)));
  });
}
