import { join } from "node:path";
import type { ChangedKeys } from "../../core/audit/changed-keys.ts";
import { redactPatch } from "../../core/audit/patch.ts";
import type { Secrets } from "../../core/audit/redact.ts";
import {
  changedKeys,
  hasSecretValues,
  holdsCredential,
  holdsKey,
  isCredentialsFile,
  isEnvFile,
  isKeyFile,
  isSettingsFile,
  mayBeKeyFile,
} from "../../core/audit/secret-files.ts";
import type { FileChange, Uncovered } from "../../core/edits.ts";
import { type ChangeSummary, summariseChanges } from "../../core/test-files.ts";
import { spansOf } from "../../core/timeline.ts";
import { ignoredAmong } from "../../host/env-files.ts";
import type { TextEdit } from "../../host/snapshots/index.ts";
import { findJob } from "../../store/jobs.ts";
import type { Runtime } from "../runtime.ts";
import { withJobSecrets, withProjectSecrets } from "../secrets.ts";
import { loadTimeline, noSnapshots, type SnapshotOwner, snapshotsOf } from "./timeline.ts";

interface SecretFile {
  path: string;
  /** Null for a file that is not a `.env` file. */
  keys: ChangedKeys | null;
}

export interface Diff {
  id: string;
  changes: FileChange[];
  uncovered: Uncovered[];
  patch: string;
  /** The patch is only the start of the whole. */
  cut: boolean;
  /** The changed files that the patch leaves out. */
  secret_files: SecretFile[];
  /** A secret's value was replaced in the patch of some other file. */
  redacted: boolean;
}

export interface DiffOptions {
  maxPatchBytes?: number;
  /** Gives the exact patch, for a person who asks for it on the job's own host. */
  showSecrets?: boolean | undefined;
}

/** Two versions of a workspace, from snapshots or from git. */
export interface Comparison extends Pick<Diff, "changes" | "uncovered"> {
  texts(isWanted: (path: string) => boolean): Promise<TextEdit[]>;
  patch(maxBytes: number, leftOut: ReadonlySet<string>): Promise<string>;
}

/** What a job has changed and not had rolled back, without what a person changed meanwhile. It may still be running. */
export async function diffOf(rt: Runtime, owner: SnapshotOwner, options: DiffOptions = {}): Promise<Diff> {
  const snapshots = await snapshotsOf(rt, owner);
  const timeline = await loadTimeline(rt, owner, snapshots, false);
  const spans = spansOf(timeline[0]?.kind.type === "mark" ? timeline.slice(0, 1) : timeline);
  const last = spans.at(-1);
  if (!last) throw noSnapshots(owner);
  const comparison: Comparison = {
    changes: await snapshots.changes(spans),
    uncovered: await snapshots.uncovered(last.after),
    texts: (isWanted) => snapshots.texts(spans, isWanted),
    patch: (maxBytes, leftOut) => snapshots.patch(spans, maxBytes, leftOut),
  };
  return withoutSecrets(rt, owner, comparison, options);
}

export async function withoutSecrets(
  rt: Runtime,
  owner: SnapshotOwner,
  comparison: Comparison,
  options: DiffOptions,
): Promise<Diff> {
  const { maxPatchBytes = Number.POSITIVE_INFINITY, showSecrets } = options;
  const { changes, uncovered } = comparison;
  const summary = { id: owner.id, changes, uncovered };
  const edits = showSecrets ? [] : await comparison.texts(mayHoldSecrets);
  const secretEdits = await secretEditsAmong(rt, owner, edits);
  const secretFiles = showSecrets ? [] : secretFilesAmong(changes, secretEdits);
  // A file that was made and removed again is not among the changes, but a person's edit can put it in the patch.
  const leftOut = new Set([...secretFiles, ...secretEdits].map(({ path }) => path));
  const start = await comparison.patch(maxPatchBytes + 1, leftOut);
  const cut = Buffer.byteLength(start) > maxPatchBytes;
  const exact = wholeLinesWithin(start, maxPatchBytes);
  const shown = showSecrets ? { patch: exact, redacted: false } : redactPatch(exact, await secretsOf(rt, owner, edits));
  return { ...summary, ...shown, cut, secret_files: secretFiles };
}

function mayHoldSecrets(path: string): boolean {
  return isEnvFile(path) || isSettingsFile(path) || mayBeKeyFile(path);
}

/**
 * A password in an ordinary settings file is often a placeholder, and a reviewer needs to see that file. So such a file
 * counts only if git ignores it, which shows that it is not meant to be shared.
 */
async function secretEditsAmong(rt: Runtime, owner: SnapshotOwner, edits: readonly TextEdit[]): Promise<TextEdit[]> {
  const withCredentials = edits.filter(touchesCredentials).map(({ path }) => path);
  const ignored = await ignoredAmong(owner.workspace, withCredentials, rt.env);
  const secretSettings = new Set([...withCredentials.filter(isCredentialsFile), ...ignored]);
  return edits.filter(
    ({ path, before, after }) => isEnvFile(path) || secretSettings.has(path) || holdsKey(before) || holdsKey(after),
  );
}

function touchesCredentials({ path, before, after }: TextEdit): boolean {
  return isSettingsFile(path) && (holdsCredential(path, before) || holdsCredential(path, after));
}

function secretFilesAmong(changes: readonly FileChange[], secretEdits: readonly TextEdit[]): SecretFile[] {
  const files = changes.filter(({ path }) => !path.endsWith("/"));
  return files.flatMap(({ path }): SecretFile[] => {
    const own = secretEdits.filter((edit) => edit.path === path);
    if (isEnvFile(path)) return [{ path, keys: changedKeys(own[0]?.before ?? "", own.at(-1)?.after ?? "") }];
    return isKeyFile(path) || own.length > 0 ? [{ path, keys: null }] : [];
  });
}

/** The secrets that are there now, and those that the `.env` and credentials files held before or during the job. */
async function secretsOf(rt: Runtime, owner: SnapshotOwner, edits: readonly TextEdit[]): Promise<Secrets> {
  const job = await rt.store.read((tx) => findJob(tx, owner));
  const { secrets, envFiles } = await (job ? withJobSecrets(rt, job) : withProjectSecrets(rt, owner.workspace));
  for (const { path, before, after } of edits.filter((edit) => hasSecretValues(edit.path))) {
    for (const content of [before, after]) envFiles?.learnFrom(join(owner.workspace, path), content);
  }
  return secrets;
}

/** A cut within a line could split a secret. */
function wholeLinesWithin(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const bytes = Buffer.from(text);
  return bytes.subarray(0, bytes.lastIndexOf("\n", maxBytes - 1) + 1).toString();
}

/** For a job in which nothing runs. Null without snapshots. */
export async function changesOf(
  rt: Runtime,
  owner: SnapshotOwner,
  aliveUntilMs?: number,
): Promise<ChangeSummary | null> {
  const snapshots = await snapshotsOf(rt, owner);
  const spans = spansOf(await loadTimeline(rt, owner, snapshots, true, aliveUntilMs));
  return spans.length > 0 ? summariseChanges(await snapshots.changes(spans)) : null;
}
