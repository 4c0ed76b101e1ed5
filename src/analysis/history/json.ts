import { messageOf } from "../../core/errors.ts";
import { isObject, parseObject } from "../../core/json.ts";
import { badHistory, type Table } from "./table.ts";

const ARRAY = /^\s*\[\s*[{\]]/;

/** The first lines may be a comment, or the rest of a record that was cut. */
export function isJson(text: string): boolean {
  const head = text.trimStart().split(/\n+/, 3);
  return ARRAY.test(text) || head.some((line) => /^\s*\{\s*"/.test(line));
}

/** One object a line, or one array of them. */
export function jsonTable(file: string, text: string): Table {
  const isArray = ARRAY.test(text);
  const records: unknown[] = isArray ? arrayOf(file, text) : text.split("\n");
  // Lines are parsed twice, since a million parsed records would take several times the file's size.
  const recordOf = (each: unknown): unknown =>
    typeof each === "string" ? parseObject(each.trimEnd().replace(/,$/, "")) : each;
  // A key such as the error's may first appear anywhere.
  const keys = new Set<string>();
  for (const each of records) {
    const record = recordOf(each);
    if (isObject(record)) for (const key of Object.keys(record)) keys.add(key);
  }
  const columns = [...keys].sort();
  return {
    columns,
    unit: isArray ? "row" : "line",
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

function arrayOf(file: string, text: string): unknown[] {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw badHistory(file, `its JSON array is broken (${messageOf(error)}). Export it again, or as JSON Lines.`);
  }
}
