// Turns the paths and globs that a call names into the paths of the workspace that it will change.
import { basename, join } from "node:path";
import { type Fate, TOP } from "../../core/edits.ts";
import type { Footprint, Target } from "../../core/risk/footprint.ts";
import { isKnown } from "../../core/shell/text.ts";
import { expand } from "./coverage.ts";
import { ifReachable, namesIn, realPathOf, statOf } from "./disk.ts";
import { pace } from "./pace.ts";
import type { Shadow } from "./shadow.ts";

/** A path whose present content a call may destroy. It need not exist. */
export interface Endangered {
  path: string;
  fate: Fate;
  target: Target;
}

export interface Named {
  endangered: Endangered[];
  /** The call may change these paths, and anything beneath them. */
  reach: string[];
  /** A change here is surely the call's. */
  certain: string[];
  /** The endangered paths that do not exist yet. */
  created: string[];
}

export async function resolveTargets(shadow: Shadow, footprint: Footprint): Promise<Named> {
  const named: Named = { endangered: [], reach: [], certain: [], created: [] };
  const inside = (paths: readonly string[]): string[] => paths.flatMap((path) => shadow.relative(path) ?? []);
  for (const target of footprint.targets.filter(({ access }) => access !== "rewind")) {
    const landed = await landingOf(target);
    // A glob that matches nothing stands for itself, as does a name such as `[id].tsx`.
    const reach = landed?.reach ?? [...new Set([...(await expand(target.path)), target.path])];
    named.reach.push(...inside(reach));
    // A program that is pointed at the whole workspace, such as a formatter, has named nothing in particular.
    const isVague = (path: string): boolean => path === TOP && target.access === "write";
    const paths = target.keepsContent ? [] : inside(landed?.overwritten ?? reach).filter((path) => !isVague(path));
    named.created.push(...paths.filter((path) => target.access === "write" && !statOf(shadow.absolute(path))));
    const fate = fateOf(target, footprint);
    named.endangered.push(...paths.map((path) => ({ path, fate, target })));
    named.certain.push(
      ...inside(target.keepsContent ? reach : (landed?.overwritten ?? reach)).filter(isCertain(shadow, target)),
    );
  }
  return named;
}

function isCertain(shadow: Shadow, { access, landing }: Target): (path: string) => boolean {
  // What is moved in from outside has no other copy, so it is treated with the care that a person's file gets.
  if (landing?.isMove && shadow.relative(realPathOf(landing.source)) === undefined) return () => false;
  // A program that writes in a folder has not said which files it will change.
  return (path) => access !== "write" || !statOf(shadow.absolute(path))?.isDirectory();
}

/** A hard link saves a file only from a call that cannot write to it on the way. */
function fateOf({ access }: Target, { targets, unnamed }: Footprint): Fate {
  const mayWrite = ({ access, isInPlace, keepsContent, landing }: Target): boolean =>
    isInPlace === true || (access === "write" && !keepsContent && !landing?.isMove);
  if (unnamed === "anything" || targets.some(mayWrite)) return "overwritten";
  if (access === "move") return "moved";
  return access === "delete" || access === "scrub" ? "deleted" : "overwritten";
}

/** Where `cp` or `mv` puts its sources, and which of the paths there it replaces or creates. */
async function landingOf({ landing }: Target): Promise<{ reach: string[]; overwritten: string[] } | undefined> {
  if (!landing || !isKnown(landing.source) || !isKnown(landing.destination)) return undefined;
  const destination = realPathOf(landing.destination);
  const isIntoFolder = statOf(destination)?.isDirectory() ?? false;
  const found = await expand(landing.source.replace(/\/+$/, ""));
  const landed = { reach: [] as string[], overwritten: [] as string[] };
  for (const source of found.length > 0 ? found : [landing.source]) {
    // `cp -r a/. b` copies what is in `a`.
    const isContents = /\/\.\/*$/.test(landing.source);
    const place = isIntoFolder && !isContents ? join(destination, basename(source)) : destination;
    landed.reach.push(place, realPathOf(place));
    await addOverlap(source, place, landed.overwritten);
  }
  return landed;
}

/** A folder that is copied onto a folder leaves the other files there alone. */
async function addOverlap(source: string, place: string, found: string[]): Promise<void> {
  await pace();
  const real = realPathOf(place);
  const names = statOf(real)?.isDirectory() ? ifReachable(() => namesIn(source)) : undefined;
  if (!names) found.push(...new Set([place, real]));
  for (const name of names ?? []) await addOverlap(join(source, name), join(real, name), found);
}
