import { closest } from "fastest-levenshtein";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { z } from "zod";
import { BelayError, messageOf } from "../core/errors.ts";
import { type JsonObject, objectOf, objectsOf } from "../core/json.ts";
import { oneLine } from "../core/text.ts";

const MAX_FILE_CHARS = 256 * 1024;

export interface SourceText {
  file: string;
  text: string;
}

export interface YamlFile<Settings> {
  file: string;
  settings: Settings;
  /** An error that points at the line of this key, or of the nearest parent that is there. */
  errorAt(path: readonly PropertyKey[], problem: string): BelayError;
}

export function parseYamlFile<Schema extends z.ZodType>(
  { file, text }: SourceText,
  schema: Schema,
): YamlFile<z.output<Schema>> {
  const lines = new LineCounter();
  const fault = (offset: number, problem: string): BelayError =>
    new BelayError("bad_config", `${file}:${lines.linePos(offset).line || 1}: ${oneLine(problem, 500)}`);
  if (text.length > MAX_FILE_CHARS)
    throw fault(0, "the file is over 256 KB, which no settings need. Is it the right file?");
  if (text.includes("\0")) throw fault(0, "the file is not UTF-8 text. Save it as UTF-8.");

  // YAML ends a line at a lone carriage return too. The parser does not, so a first comment would hide the whole file.
  const document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
    lineCounter: lines,
    merge: true,
    prettyErrors: false,
  });
  const [syntax] = document.errors;
  if (syntax?.code === "MULTIPLE_DOCS")
    throw fault(syntax.pos[0], "a second YAML document starts here. Remove the `---`.");
  if (syntax) {
    const line = text.slice(lines.lineStarts[lines.linePos(syntax.pos[0]).line - 1]).split(/[\r\n]/, 1)[0] ?? "";
    throw fault(syntax.pos[0], pastingMistakeIn(line) ?? `${syntax.message}. Correct the YAML there.`);
  }
  keepSpelling(document);

  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch (error) {
    throw fault(offsetOfUnknownAlias(document), `${messageOf(error)}. Quote any value that starts with * or &.`);
  }
  const errorAt: YamlFile<unknown>["errorAt"] = (path, problem) => fault(offsetOf(document, path), problem);
  const parsed = schema.safeParse(value);
  if (parsed.success) return { file, settings: parsed.data, errorAt };
  const { path, problem } = describeIssue(parsed.error.issues[0], schema);
  throw errorAt(path, problem);
}

function pastingMistakeIn(line: string): string | null {
  if (line.trimStart().startsWith("```")) return "this is the fence of a Markdown block. Remove the lines with ```.";
  if (line.includes("\u00A0")) return "this line has a non-breaking space. Replace it with a plain one.";
  return null;
}

/** A glob such as `*.snap` reads as an alias, unless it is quoted. */
function offsetOfUnknownAlias(document: Document): number {
  let offset = 0;
  visit(document, {
    Alias(_, node) {
      if (node.resolve(document)) return undefined;
      offset = node.range?.[0] ?? 0;
      return visit.BREAK;
    },
  });
  return offset;
}

/** YAML would read 100.000 as a hundred and 1.10 as 1.1. Such a number stays text, for its key's parser to judge. */
function keepSpelling(document: Document): void {
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "number" && node.source && node.source !== String(node.value)) node.value = node.source;
    },
  });
}

function describeIssue(
  issue: z.core.$ZodIssue | undefined,
  schema: z.ZodType,
): { path: PropertyKey[]; problem: string } {
  const path = issue?.path ?? [];
  if (issue?.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    const nearest = closest(key.toLowerCase().slice(0, 100), keysAt(z.toJSONSchema(schema, { io: "input" }), path));
    return { path: [...path, key], problem: `unknown key \`${key}\`. The nearest valid key is \`${nearest}\`.` };
  }
  const subject = path.length > 0 ? `\`${path.join(".")}\`` : "the file";
  const wantsMap = issue?.code === "invalid_type" && issue.expected === "object";
  const cause = issue?.code === "invalid_key" ? issue.issues[0] : issue;
  return { path, problem: `${subject} ${wantsMap ? "must be a map of `key: value` lines" : cause?.message}.` };
}

function keysAt(schema: JsonObject, path: readonly PropertyKey[]): string[] {
  if (schema.anyOf) return objectsOf(schema.anyOf).flatMap((each) => keysAt(each, path));
  const properties = objectOf(schema.properties);
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(properties);
  return keysAt(objectOf(properties[String(key)] ?? schema.items ?? schema.additionalProperties), rest);
}

function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const marker: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
