import { isKnown } from "../../shell/text.ts";
import type { Invocation } from "../entry.ts";
import { DESTROYS_DATA, type Impacts } from "../impacts.ts";
import type { Masked } from "./mask.ts";
import { riskOfSql } from "./sql.ts";

/** Inline code, with the means to read the arguments of a call in it. */
interface CodeReader extends Masked {
  /** The first argument of the call whose arguments start here, with names replaced by what they were assigned. */
  firstArgumentAt(start: number): string;
  /** The path that an expression spells out, or `UNKNOWN`. */
  pathOf(expression: string): string;
}

/** A call that runs SQL. Ruby needs no brackets, and neither does a tagged template. */
const RUNS_SQL =
  /\b(?:exec\w{0,20}|query\w{0,12}|sql|raw|run|prepare|statement|unprepared|unsafe|delete|do|command|none)(?:\s?\(| ?(?="))/g;
/** Stricter than `impactOfSql`, because `exec` and `run` also take shell commands, such as `truncate -s 0 log`. */
const LOOKS_LIKE_SQL =
  /\b(drop\s+(table|database|schema|keyspace|column)|truncate\s+[\w"`]|delete\s+from|update\s+\S{1,100}\s+set)/i;

/** Calls of ORMs and database clients that remove many records, or whole tables. */
const DROPS_RECORDS = [
  /\.(delete_all|destroy_all|delete_by|destroy_by|delete_many|deleteMany|drop_all|drop_tables?|dropTable(IfExists)?)\b/,
  /\.(dropDatabase|drop_database|dropCollection|drop_collection|dropSchema|dropAllTables|truncate_tables)\b/,
  /\.(flushall|flushdb|flushAll|flushDb|delete_by_query|deleteByQuery|indices\.delete)\b/,
  // Django and SQLAlchemy
  /\.(objects|query)\b[^\n;]{0,200}\.delete\(\)/,
  // Laravel
  /::(truncate|drop|dropIfExists|dropAllTables|destroy)\(|::[^\n;]{1,200}->(truncate|delete|forceDelete)\(\)/,
  // Knex, Sequelize, MongoDB and Active Record
  /\b(knex|db)\("\d+"\)[^\n;]{0,200}\.(del|delete|truncate)\(\)/,
  /\.sync\(\{ ?force: ?true|\.destroy\(\{ ?(where|truncate)|\.drop\(\)|\bconnection\.truncate\b/,
  /\b[A-Z]\w{0,60}\.truncate\(|\.update_all\b|\)\.destroy(?![\w(])/,
];

const FILE_ENGINE = /sqlite|duckdb/i;
const SERVER_ENGINE =
  /\b(psycopg\w*|asyncpg|pg|postgres\w*|\w{0,10}mysql\w*|mariadb|pymongo|mongodb|mongoose|(io)?redis)\b/i;
const IN_MEMORY = /:memory:|mode=memory|^sqlite:\/\/$|^(mongomock|fakeredis|pg-mem|mongodb-memory-server)$/;
const STAND_IN = /\b(mongomock|fakeredis|testcontainers)\b/;
const MAKES_TEMP_FILE = /\b(tempfile|Tempfile|mkdtemp\w*|mkstemp|mktmpdir|tmpdir|tmp_path)\b/;
const OPENS_FILE = /\b(?:connect|Database(?:Sync|\.new|\.open)?|SQLite3)\s?\(/g;
const FILE_URL = /^(?:sqlite|duckdb)(?:\+\w+)?:(?:\/\/\/)?(.+)/;
const FILE_NAME = /^\S+\.(db|sqlite3?|duckdb)$/;

/** As with the `sqlite3` command, a database in a file is judged by where the file lies. */
export function dataLossIn(reader: CodeReader, command: Invocation): Impacts {
  if (!runsDestructiveSql(reader) && !DROPS_RECORDS.some((call) => call.test(reader.code))) return [];
  const { code } = reader;
  const strings = reader.stringsIn(code);
  const names = [code, ...strings.filter((text) => !text.includes(" "))];
  if (STAND_IN.test(code)) return [];
  const isInMemory = strings.some((text) => IN_MEMORY.test(text));
  const mayUseServer = names.some((text) => SERVER_ENGINE.test(text.replace("pg-mem", "")));
  if (mayUseServer || !(isInMemory || names.some((text) => FILE_ENGINE.test(text)))) return DESTROYS_DATA;

  const files = databaseFilesIn(reader, strings);
  if (files.length > 0) return dropsDataIn(command, files);
  const opensNoFile = /\b(connect|Database)\(\)/.test(code);
  return isInMemory || opensNoFile || MAKES_TEMP_FILE.test(code) ? [] : DESTROYS_DATA;
}

export function dropsDataIn(command: Invocation, files: readonly string[]): Impacts {
  return command
    .touch("delete", files)
    .map((impact) => (impact.type === "path" ? { ...impact, stake: "data" } : impact));
}

function runsDestructiveSql({ code, stringsIn, firstArgumentAt }: CodeReader): boolean {
  // Many calls may name the same long statement.
  const statements = new Set<string>();
  for (const { 0: head, index } of code.matchAll(RUNS_SQL)) {
    for (const text of stringsIn(firstArgumentAt(index + head.length))) statements.add(text);
  }
  return [...statements].some((text) => LOOKS_LIKE_SQL.test(text) && riskOfSql(text) === "destroys");
}

function databaseFilesIn({ code, firstArgumentAt, pathOf }: CodeReader, strings: readonly string[]): string[] {
  const opened = [...code.matchAll(OPENS_FILE)].map(({ 0: head, index }) =>
    pathOf(firstArgumentAt(index + head.length)),
  );
  const inUrls = strings.flatMap((text) => FILE_URL.exec(text)?.[1] ?? []);
  const isFile = (path: string): boolean =>
    isKnown(path) && !IN_MEMORY.test(path) && !/^\/\/$|[{$]|^sqlite:/.test(path);
  const files = [...opened, ...inUrls].filter(isFile).map((path) => path.replace(/^file:|\?.*$/g, ""));
  if (files.length > 0 || MAKES_TEMP_FILE.test(code)) return files;
  // A framework is given its file in a setting, such as Django's `NAME`.
  return strings.filter((text) => FILE_NAME.test(text) && !text.includes(":") && isFile(text));
}
