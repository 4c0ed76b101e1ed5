import { canonicalJson, sha256 } from "../digest.ts";
import type { Fact } from "./entries.ts";

/** The chain of events outside any job. Job ids are hexadecimal, so none can take this name. */
export const PROJECT_CHAIN = "project";

export interface AuditEntry {
  project: string;
  chain: string;
  /** Counted from 1 within the chain. */
  seq: number;
  at: string;
  event: Fact;
  prev: string | null;
  hash: string;
}

export interface Seal {
  /** The name of the key, which is derived from its public half. */
  key: string;
  signature: string;
}

export interface ChainHead {
  project: string;
  chain: string;
  seq: number;
  hash: string;
  seal: Seal;
}

export interface Keyring {
  /** Whether a key that we trust made this seal over this text. */
  check(text: string, seal: Seal): "valid" | "invalid" | "unknown_key";
}

export interface Signer extends Keyring {
  seal(text: string): Seal;
}

export function hashOf({ hash: _, ...content }: Omit<AuditEntry, "hash"> & { hash?: string }): string {
  return sha256(canonicalJson(content));
}

export function linkEntries(
  chain: { project: string; chain: string },
  head: { seq: number; hash: string } | null,
  events: readonly Fact[],
  atMs: number,
): AuditEntry[] {
  const entries: AuditEntry[] = [];
  for (const event of events) {
    const before = entries.at(-1) ?? head;
    const content = {
      ...chain,
      seq: (before?.seq ?? 0) + 1,
      at: new Date(atMs).toISOString(),
      event,
      prev: before?.hash ?? null,
    };
    entries.push({ ...content, hash: hashOf(content) });
  }
  return entries;
}

// Each signed text names its purpose, so that a signature made for one is worthless for the other.

export function headText({ project, chain, seq, hash }: Omit<ChainHead, "seal">): string {
  return canonicalJson(["belay head 1", project, chain, seq, hash]);
}

/** The last line of an export. */
export interface HeadList {
  format: 1;
  project: string;
  exported_at: string;
  heads: ChainHead[];
  seal: Seal;
}

export function headListText({ seal: _, ...content }: Omit<HeadList, "seal"> & { seal?: Seal }): string {
  return canonicalJson(["belay export 1", content]);
}
