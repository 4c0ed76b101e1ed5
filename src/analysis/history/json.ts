import { messageOf } from "../../core/errors.ts";
import { isObject, parseObject } from "../../core/json.ts";
import { listOf, oneLine } from "../../core/text.ts";
import { holdsJobs } from "./columns.ts";
import type { HistoryOptions } from "./options.ts";
import { badHistory, type Table } from "./table.ts";

/** How deep a document may keep its list, as in `{"data": {"jobs": […]}}`. */
const MAX_DEPTH = 3;
const ARRAY = /^\s*\[\s*[{\]]/;
const INDENTED = /^\s*\{ *\n/;

/** The first lines may be a comment, or the rest of a record that was cut. */
export function isJson(text: string): boolean {
  const head = text.trimStart().split(/\n+/, 3);
  return ARRAY.test(text) || INDENTED.test(text) || head.some((line) => /^\s*\{\s*"/.test(line));
}

/** One object a line, or one document that lists them. */
export function jsonTable(file: string, text: string, options: HistoryOptions): Table {
  const listed = listedIn(file, text, options);
  const records: unknown[] = listed ?? text.split("\n");
  // Lines are parsed twice, since a million parsed records would take several times the file's size.
  const recordOf = (each: unknown): unknown =>
    typeof each === "string" ? parseObject(each.trimEnd().replace(/,$/, "")) : each;
  // A key such as the error's may first appear anywhere.
  const keys = new Set<string>();
  for (const each of records) {
    const record = recordOf(each);
    if (isObject(record)) for (const key of Object.keys(record)) keys.add(key);
  }
  if (!listed && keys.size === 0)
    throw badHistory(file, "its JSON is broken or cut short. Export it again, or as JSON Lines.");
  const columns = [...keys].sort();
  return {
    columns,
    unit: listed ? "row" : "line",
    scan(wanted, sink, onProgress) {
      const names = wanted.map((index) => columns[index]);
      records.forEach((each, index) => {
        const record = recordOf(each);
        if (isObject(record))
          sink.row(
            index + 1,
            names.map((name) => name && record[name]),
          );
        else if (String(each).trim() !== "") sink.skip(index + 1, "no JSON object");
        onProgress(index + 1, records.length);
      });
    },
  };
}

/** Null for JSON Lines. */
function listedIn(file: string, text: string, options: HistoryOptions): unknown[] | null {
  if (ARRAY.test(text)) return arrayOf(file, text);
  const whole = parseObject(text);
  // Indented objects one after another, as jq prints them.
  if (!whole) return INDENTED.test(text) ? arrayOf(file, `[${text.replace(/^\}(?=\s*\{)/gm, "},")}]`) : null;
  if (holdsJobs(Object.keys(whole), options)) return [whole];
  const lists = listsIn(whole, MAX_DEPTH);
  const ofJobs = lists.filter(([, [first]]) => isObject(first) && holdsJobs(Object.keys(first), options));
  const found = ofJobs.length > 0 ? ofJobs : lists;
  if (found.length < 2) return found[0]?.[1] ?? [whole];
  const names = listOf(
    found.map(([name]) => `\`${oneLine(name, 40)}\``),
    12,
  );
  throw badHistory(file, `the jobs could be in any of the lists ${names}. Save that list alone.`);
}

function listsIn(object: Record<string, unknown>, depth: number): [name: string, list: unknown[]][] {
  return Object.entries(object).flatMap(([name, value]): [string, unknown[]][] => {
    if (Array.isArray(value)) return isObject(value[0]) ? [[name, value]] : [];
    return isObject(value) && depth > 1 ? listsIn(value, depth - 1) : [];
  });
}

function arrayOf(file: string, text: string): unknown[] {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw badHistory(file, `its JSON is broken (${messageOf(error)}). Export it again, or as JSON Lines.`);
  }
}
