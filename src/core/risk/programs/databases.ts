import { isWhollyUnknown, UNKNOWN } from "../../shell/text.ts";
import { dropsDataIn } from "../code/data-loss.ts";
import { type DataRisk, riskOfMongo, riskOfSql } from "../code/sql.ts";
import { deletesByVerb } from "../deleting-verbs.ts";
import { all, type Entry, type Handler, type Invocation, onValues } from "../entry.ts";
import { aimsAtSharedData } from "../hosts.ts";
import { DESTROYS_DATA, type Impacts, opaque, READS, risky } from "../impacts.ts";
import { byConvention } from "../unknown.ts";

/** Adding to a database on this machine is development; adding to a database elsewhere is not. */
export function changesData(command: Invocation): Impacts {
  // An unresolved name, such as `"$DATABASE_URL"`, could be any server.
  const unresolved = [...command.operands, ...command.values("-d|--dbname")].filter(isWhollyUnknown);
  const isShared = aimsAtSharedData(command, [...command.values("-h|--host"), ...unresolved]);
  return isShared ? risky("changes a database that others may use") : opaque("changes a local database");
}

function impactsOfRisk(risk: DataRisk, command: Invocation): Impacts {
  return risk === "reads" ? READS : risk === "changes" ? changesData(command) : DESTROYS_DATA;
}

/** Statements come from the options, else from a file that Belay cannot see, else from standard input. */
export function runsStatements(options: string, impactOf = riskOfSql): Handler {
  return (command) => {
    const unseen = command.has("-f|--file") ? [UNKNOWN] : [];
    const statements = [...command.values(options), ...unseen, command.stdin ?? ""];
    return impactsOfRisk(impactOf(statements.join(";\n")), command);
  };
}

/** The database is a file, so the file's location decides. */
const sqlite: Handler = (command) => {
  const [file = ":memory:", ...statements] = command.operands;
  const unseen = command.has("-init") ? [UNKNOWN] : [];
  const risk = riskOfSql([...statements, ...command.values("-cmd|-c"), ...unseen, command.stdin ?? ""].join(";\n"));
  const files = file === ":memory:" ? [] : [file];
  if (risk === "reads") return command.touch("read", files);
  const changed = risk === "destroys" ? dropsDataIn(command, files) : command.touch("write", files);
  return [...opaque("changes a database file"), ...changed];
};

const REDIS_QUERY =
  /^(ping|info|dbsize|time|monitor|select|keys|[hsz]?scan|[hm]?get|hmget|hgetall|hkeys|hvals|h?exists|type|p?ttl|strlen|[lhx]len|[lzx]range|lindex|smembers|sismember|[sz]card|zscore|config get|client list|memory usage|slowlog get)\b|^$/i;
const REDIS_LOSS =
  /^(flush\w+|[hx]?del|unlink|shutdown|debug|config set|eval|[lsz]rem\w*|[lx]trim|(slave|replica)of|swapdb)\b/i;

const redis: Handler = (command) => {
  const lines = command.operands.length > 0 ? [command.operands.join(" ")] : (command.stdin ?? "").split("\n");
  if (lines.some((line) => REDIS_LOSS.test(line.trim()))) return DESTROYS_DATA;
  return lines.every((line) => REDIS_QUERY.test(line.trim())) && !command.has("--rdb|--eval")
    ? READS
    : changesData(command);
};

export const DATABASES: readonly Entry[] = [
  {
    programs: "psql|pgcli",
    valued: "-c|-d|-f|-h|-o|-p|-U|-v|-F|-P|--command|--dbname|--file|--host|--output",
    forms: [["", all(runsStatements("-c|--command"), onValues("write", "-o|--output"))]],
    examples: {
      read: ["psql -h db.example.com -Atc \"SELECT count(*) FROM log WHERE q = 'DROP TABLE x'\"", "psql -c '\\dt'"],
      write: [
        "psql dev -f seed.sql",
        "psql -c 'CREATE TABLE a (b int REFERENCES c ON DELETE CASCADE)'",
        "psql -c 'SELECT purge()'",
      ],
      ask: [
        "echo 'delete from users' | psql",
        "psql -c 'UPDATE users SET admin = true'",
        "psql postgres://db.example.com/a < a.sql",
      ],
    },
  },
  {
    programs: "mysql|mariadb|cqlsh|clickhouse-client|sqlcmd|snowsql",
    valued: "-e|-q|-Q|-h|-u|-P|-D|--execute|--query|--host",
    attached: "-p",
    forms: [["", runsStatements("-e|-q|-Q|--execute|--query")]],
    examples: {
      read: ["mysql -uroot -psecret -e 'SHOW TABLES'"],
      ask: ["mysql -e 'DROP DATABASE shop'", "mysql shop <<< 'TRUNCATE a'"],
    },
  },
  {
    programs: "sqlite3|duckdb",
    valued: "-cmd|-c|-init|-separator",
    forms: [["", sqlite]],
    examples: {
      read: ["sqlite3 -header dev.db .tables 'PRAGMA table_info(a)'"],
      write: ["sqlite3 dev.db < schema.sql", "sqlite3 /tmp/a.db 'DROP TABLE a'"],
      discard: ["sqlite3 dev.db 'DELETE FROM users'"],
      ask: ["sqlite3 ~/notes.db 'DROP TABLE a'"],
    },
  },
  {
    programs: "mongosh|mongo",
    valued: "--eval|--host|-f|--file",
    forms: [
      ["** *.js", changesData],
      ["", runsStatements("--eval", riskOfMongo)],
    ],
    examples: { read: ["mongosh --eval 'db.users.find().limit(1)'"], ask: ["mongosh shop --eval 'db.dropDatabase()'"] },
  },
  {
    programs: "redis-cli|valkey-cli",
    valued: "-h|-p|-a|-n|-u|--pattern|--user",
    forms: [["", redis]],
    examples: {
      read: ["redis-cli -n 2 GET flushall"],
      write: ["redis-cli set a 1"],
      ask: ["redis-cli --scan | xargs redis-cli del"],
    },
  },
  {
    programs: "pg_dump|pg_dumpall|mysqldump",
    valued: "-f|-r|--file|--result-file",
    forms: [["", onValues("write", "-f|-r|--file|--result-file")]],
    examples: { read: ["pg_dump --schema-only shop"], ask: ["pg_dump shop -f ~/shop.sql"] },
  },
  {
    programs: "dropdb|dropuser|pg_dropcluster|pg_resetwal",
    forms: [["", DESTROYS_DATA]],
    examples: { ask: ["dropdb shop"] },
  },
  {
    programs: "createdb|pg_restore|mongorestore|mongoimport|mysqladmin",
    valued: "-h|--host",
    forms: [
      ["-c|--clean|--drop", DESTROYS_DATA],
      ["** drop|shutdown", DESTROYS_DATA],
      ["** ping|status|version", READS],
      ["-l|--list", READS],
      ["", changesData],
    ],
    examples: { write: ["createdb test"], ask: ["pg_restore --clean -d shop a.dump", "mysqladmin -u root drop shop"] },
  },
  {
    programs: "etcdctl|rabbitmqctl|kafka-topics|kafka-topics.sh|influx",
    forms: [
      ["** del|delete*|purge*|reset|force_reset|forget*|rm|remove", DESTROYS_DATA],
      ["--delete", DESTROYS_DATA],
      ["", all(byConvention, (command) => deletesByVerb(command))],
    ],
    examples: { ask: ["etcdctl del --prefix /", "kafka-topics.sh --delete --topic orders"] },
  },
];
