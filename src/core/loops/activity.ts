import { posix } from "node:path";
import type { Call, LineRange } from "../events.ts";
import { type Arg, type Pipeline, parseShell, type SimpleCommand, within } from "../shell/parse.ts";

const WHOLE: LineRange = [1, Number.MAX_SAFE_INTEGER];

/** Lines of a file, or a folder's listing, which counts as one line. */
export interface View {
  path: string;
  range: LineRange;
}

/** What a call does, as far as loop detection cares. It does not affect safety: a wrong guess only shifts a count. */
export type Activity =
  /** `brief` is a sleep of under a second, which does not count as a pause. */
  { type: "sleep"; brief: boolean } | { type: "write" } | { type: "look"; views: View[] } | { type: "other" };

export function activityOf(call: Call): Activity {
  if (call.kind === "edit" || call.kind === "write") return { type: "write" };
  if (call.kind === "read") return look(call.paths.map((path) => view(call.cwd ?? ".", path, call.range ?? WHOLE)));
  if (call.kind === "list")
    return look(call.paths.map((path) => listing(call.cwd ?? ".", path, JSON.stringify(call.input ?? ""))));
  const pipelines = call.command === undefined ? null : parseShell(call.command);
  if (!pipelines) return { type: "other" };
  const sleptS = pipelines.flat().reduce((sum, command) => sum + sleepOf(command), 0);
  if (sleptS > 0) return { type: "sleep", brief: sleptS < 1 };
  if (pipelines.flat().some(writes)) return { type: "write" };
  return look(pipelines.flatMap((pipeline) => viewsOf(pipeline, call.cwd ?? ".")));
}

function look(views: readonly (View | null)[]): Activity {
  const known = views.filter((each) => each !== null);
  return known.length > 0 && known.length === views.length ? { type: "look", views: known } : { type: "other" };
}

function view(folder: string | null, path: Arg, range: LineRange | null): View | null {
  const full = within(folder, path);
  return full === null || range === null ? null : { path: full, range };
}

/** `ls -l` and `ls -R` show other things than `ls` does, so each is a listing of its own. */
function listing(folder: string | null, path: Arg, style: string): View | null {
  return view(folder, path === null ? null : `${path}/ ${style}`, [1, 1]);
}

/** In seconds. A length that is unknown, or has a longer unit, is simply long. */
function sleepOf({ argv: [program, length] }: SimpleCommand): number {
  if (program !== "sleep") return 0;
  return length === null || /[mhd]$/.test(length ?? "")
    ? Number.POSITIVE_INFINITY
    : Number.parseFloat(length ?? "") || 0;
}

const WRITERS = new Set(["tee", "patch", "apply_patch", "mv", "cp", "rm", "touch", "mkdir", "chmod", "ln"]);
const WRITING_VERBS = /^(add|apply|checkout|commit|install|merge|pull|rebase|reset|restore|revert|stash|uninstall)$/;

function writes({ argv: [program, ...args], outputs, hasHeredoc }: SimpleCommand): boolean {
  if (hasHeredoc || outputs.some((path) => !path?.startsWith("/dev/"))) return true;
  if (program === "sed" || program === "perl") return args.some((arg) => /^-(\w*i|-in-place)/.test(arg ?? ""));
  return WRITERS.has(program ?? "") || args.slice(0, 3).some((arg) => WRITING_VERBS.test(arg ?? ""));
}

/** Null stands for a part that does something other than show known lines. */
function viewsOf([source, ...filters]: Pipeline, start: string): (View | null)[] {
  const program = source?.argv[0];
  if (!source || program === "cd" || (program === "echo" && filters.length === 0)) return [];
  const folder = within(start, source.cwd);
  const operands = source.argv.slice(1).filter((arg) => !/^(-|\d+$|\d+(,\d+)?p$)/.test(arg ?? ""));
  if (program === "ls" || program === "tree") {
    if (filters.length > 0) return [null];
    const flags = source.argv.filter((arg) => !operands.includes(arg)).join("");
    const style = [...new Set(flags)].sort().join("");
    return (operands.length > 0 ? operands : ["."]).map((path) => listing(folder, path, style));
  }
  const range = [source, ...filters].reduce<LineRange | null>((lines, stage) => lines && narrow(lines, stage), WHOLE);
  return operands.length > 0 ? operands.map((path) => view(folder, path, range)) : [null];
}

/** The lines that are left of `lines` after one stage of a pipeline. */
function narrow([first, last]: LineRange, { argv }: SimpleCommand): LineRange | null {
  const program = posix.basename(argv[0] ?? "");
  const args = argv.slice(1).join(" ");
  const count = Number(/(?:^| )-(?:n ?)?(\d+)\b/.exec(args)?.[1] ?? Number.NaN);
  const span = /^-n (\d+)(?:,(\d+))?p(?: |$)/.exec(args);
  if (program === "cat" || program === "nl") return [first, last];
  if (program === "head" && count > 0) return [first, Math.min(last, first + count - 1)];
  if (program === "tail" && count > 0 && last !== WHOLE[1]) return [Math.max(first, last - count + 1), last];
  if (program !== "sed" || !span) return null;
  const shown: LineRange = [first + Number(span[1]) - 1, Math.min(last, first + Number(span[2] ?? span[1]) - 1)];
  return shown[0] <= shown[1] ? shown : null;
}
