// Opens single files in a running sandbox, for a call that was allowed to read or write them.
import { randomUUID } from "node:crypto";
import { copyFileSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { WriteStyle } from "../../core/sandbox/agent-needs.ts";
import { type Mount, mountAt } from "../../core/sandbox/mounts.ts";
import type { NeededFile } from "../../core/sandbox/needs.ts";
import { readPlainFile } from "../files.ts";
import { makePlace } from "./covers.ts";
import type { Namespaces } from "./namespaces.ts";

export interface Opening {
  /** Those of the sandbox. */
  mounts: readonly Mount[];
  namespaces: Namespaces;
  /** How the program that writes goes about it. */
  style: WriteStyle;
  sandbox: { showNew(): Promise<void>; placeOf(path: string): string };
}

const MAX_DRAFT_BYTES = 64 * 2 ** 20;

type Close = () => Promise<void>;

/** Returns the function that closes it again. */
export async function openFile({ path, writes }: NeededFile, opening: Opening): Promise<Close> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats ? !stats.isFile() : !writes) return async () => {};
  const outer = mountAt(opening.mounts, path);
  // The sandbox sees whatever is at this path outside it.
  const place = outer?.source ? join(outer.source, relative(outer.path, path)) : opening.sandbox.placeOf(path);
  if (!writes) return outer?.source ? showCopy(path, place) : async () => {};
  if (stats) return bind(path, place, opening);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "", { flag: "wx" });
  const untouchedNs = statSync(path, { bigint: true }).mtimeNs;
  await opening.sandbox.showNew();
  const unbind = await bind(path, place, opening);
  return async () => {
    await unbind();
    const now = statSync(path, { bigint: true, throwIfNoEntry: false });
    if (now?.size === 0n && now.mtimeNs === untouchedNs) rmSync(path);
  };
}

async function bind(path: string, place: string, { namespaces, style }: Opening): Promise<Close> {
  const hadPlace = existsSync(place);
  makePlace(place, false);
  await namespaces.bind(path, place);
  const secondName = style === "replace" ? join(dirname(path), `.belay-${randomUUID()}`) : null;
  if (secondName) linkSync(path, secondName);
  return async () => {
    await namespaces.unbind(place);
    if (secondName) rmSync(secondName, { force: true });
    if (!hadPlace) rmSync(place, { force: true });
  };
}

/** Moves a file that was written in the sandbox to where it belongs. */
export function keepDraft(draft: string, path: string): void {
  if (!existsSync(draft)) return;
  // The job could have made the draft a link to a secret.
  const content = readPlainFile(draft, MAX_DRAFT_BYTES);
  if (content === null) throw new Error("its draft is no plain file of at most 64 MB");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  rmSync(draft);
}

function showCopy(path: string, place: string): Close {
  const before = existsSync(place) ? readFileSync(place) : null;
  mkdirSync(dirname(place), { recursive: true });
  if (before) writeFileSync(place, readFileSync(path));
  else copyFileSync(path, place);
  return async () => (before ? writeFileSync(place, before) : rmSync(place, { force: true }));
}
