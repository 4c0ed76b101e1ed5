import { isKnown } from "../../shell/text.ts";
import { mask } from "./mask.ts";

export type DataRisk = "reads" | "changes" | "destroys";

const TOKENS = /'(?:''|[^'])*'?|"[^"]*"?|`[^`]*`?|--.*|\/\*(?!!)[\s\S]*?(?:\*\/|$)/g;
const DESTROYS =
  /\b(drop\s|truncate\s|delete\s+(\w+\s+)?from\b|update\s+(only\s+)?[\w."]+\s+(as\s+)?(\w+\s+)?set\b|replace\s+into\b|merge\s+into\b|revoke\s|shutdown\b|pg_terminate_backend|alter\s+(system|user|role)\b)|^\s*\.restore\b/im;
const QUERY =
  /^\s*(select|with|show|explain|describe|desc|table|values|use|begin|commit|rollback|pragma\s+\w+\s*(\(|$)|\\[dlxzcq]\w*|\\timing|\.(tables|schema|indexes|indices|databases|headers?|mode|dump|width|quit|exit)\b|$)/i;
const STORES = /\b(into|insert|create|update|delete)\b(?!\s+table\s)|\\[!ogw]/i;

/** Keywords, types and functions that may precede a parenthesis in a query. Any other function might write. */
const PURE = new Set(
  `select from join on using where and or not in as by over filter exists any all values having when then else union explain
  distinct count sum avg min max round abs length lower upper trim substr substring concat coalesce nullif cast extract now
  date datetime date_trunc strftime to_char version current_database array_agg string_agg group_concat json_extract rank
  row_number numeric varchar table_info index_list foreign_key_list pg_size_pretty pg_database_size pg_relation_size
  pg_total_relation_size`.split(/\s+/),
);

export function riskOfSql(sql: string): DataRisk {
  const { code } = mask(sql, TOKENS);
  if (DESTROYS.test(code.replace(/\s+/g, (blank) => (blank.includes("\n") ? "\n" : " ")))) return "destroys";
  const onlyQueries = code.split(/;|\n(?=[ \t]{0,20}[.\\])/).every((statement) => QUERY.test(statement.trim()));
  const calls = [...code.matchAll(/\b(\w+)\s?\(/g)].map(([, name = ""]) => name.toLowerCase());
  return isKnown(code) && onlyQueries && !STORES.test(code) && calls.every((name) => PURE.has(name))
    ? "reads"
    : "changes";
}

/** For the JavaScript that the MongoDB shell runs. */
export function riskOfMongo(script: string): DataRisk {
  const calls = [...mask(script, TOKENS).code.matchAll(/\b(\w+)\s?\(/g)].map(([, name = ""]) => name);
  if (
    calls.some((name) => /^(drop|delete|remove|update|replace|findOneAnd|findAndModify|bulkWrite|shutdown)/.test(name))
  )
    return "destroys";
  const isQuery = (name: string) =>
    /^(find(One)?|count\w*|estimated\w+|get\w+|stats|limit|skip|sort|pretty|toArray|distinct|version|status|print(json)?)$/.test(
      name,
    );
  return isKnown(script) && calls.every(isQuery) ? "reads" : "changes";
}
