import { type HunkData, type HunkTokens, tokenize } from "react-diff-view";
import bash from "refractor/bash";
import { refractor } from "refractor/core";
import cpp from "refractor/cpp";
import csharp from "refractor/csharp";
import css from "refractor/css";
import go from "refractor/go";
import java from "refractor/java";
import json from "refractor/json";
import kotlin from "refractor/kotlin";
import markdown from "refractor/markdown";
import python from "refractor/python";
import ruby from "refractor/ruby";
import rust from "refractor/rust";
import sql from "refractor/sql";
import swift from "refractor/swift";
import toml from "refractor/toml";
import tsx from "refractor/tsx";
import yaml from "refractor/yaml";

for (const language of [
  bash,
  cpp,
  csharp,
  css,
  go,
  java,
  json,
  kotlin,
  markdown,
  python,
  ruby,
  rust,
  sql,
  swift,
  toml,
  tsx,
  yaml,
])
  refractor.register(language);

/** Endings that are not a name of their language. */
const LANGUAGES = new Map(
  Object.entries({
    mjs: "js",
    cjs: "js",
    mts: "ts",
    cts: "ts",
    rs: "rust",
    h: "c",
    cc: "cpp",
    hpp: "cpp",
    vue: "html",
  }),
);

/** Past these, a grammar could keep the tab busy for seconds. */
const MAX_LINE_CHARS = 500;
const MAX_CHARS = 100_000;
const MAX_LINE_NUMBER = 50_000;

/** The library takes the list of nodes, which is what older versions of refractor gave. */
const highlighter = { highlight: (text: string, language: string) => refractor.highlight(text, language).children };

/** Null for plain text. */
export function coloursOf(path: string, hunks: HunkData[]): HunkTokens | null {
  const ending = path.split(".").at(-1)?.toLowerCase() ?? "";
  const language = LANGUAGES.get(ending) ?? ending;
  const lengths = hunks.flatMap(({ changes }) => changes.map(({ content }) => content.length));
  const isLarge =
    lengths.some((length) => length > MAX_LINE_CHARS) ||
    lengths.reduce((sum, length) => sum + length, 0) > MAX_CHARS ||
    hunks.some(({ oldStart, newStart }) => Math.max(oldStart, newStart) > MAX_LINE_NUMBER);
  if (isLarge || !refractor.listLanguages().includes(language)) return null;
  return tokenize(hunks, { highlight: true, language, refractor: highlighter as never });
}
