import { SECRET } from "../../shell/text.ts";
import { riskOfSql } from "./sql.ts";

const DELETING_WORD = /^(delete|purge|truncate|wipe|destroy|erase|flushall|flushdb|tombstones)$/;
const OVERRIDES_METHOD = /(_method=|method-override: ?)delete\b/i;
/** The commands of Solr, Elasticsearch's bulk API and SPARQL. */
const DELETING_BODY = /^\s*(<delete>|\{\s*"delete"\s*:\s*[{["])|^(update=)?\s*(drop|clear) (all|graph|default)\b/i;
/** Where a server that speaks SQL over HTTP takes its statement: the whole body, or one field. */
const STATEMENT =
  /(?:^\W{0,4}|(?:^|[?&"])(?:q|query|sql|stmt|statement)"?\s?[=:]\s?"?)((?:drop|truncate|delete|alter|match)\s[^"]{0,400})/gi;

/** Whether a request that is not a DELETE still says that it deletes, in its address, its headers or its body. */
export function asksToDelete(urls: readonly string[], texts: readonly string[]): boolean {
  const all = [...urls, ...texts].map(decoded);
  return (
    urls.some(hasDeletingSegment) ||
    all.some((text) => OVERRIDES_METHOD.test(text) || DELETING_BODY.test(text) || holdsDestructiveStatement(text))
  );
}

/** A secret file may supply the server's address or its port, as in `"localhost:$PORT"`. That sends nothing. */
export function holdsSecret(url: string): boolean {
  const startsWithBase = url.startsWith(SECRET) && !url.startsWith(`${SECRET}.`);
  const withoutBase = startsWithBase ? url.slice(SECRET.length) : url;
  const portAt = withoutBase.indexOf(`:${SECRET}`);
  const isPort = portAt >= 0 && /^(\w+:\/\/)?[\w.-]*$/.test(withoutBase.slice(0, portAt));
  return withoutBase.includes(SECRET, isPort ? portAt + 2 : 0);
}

/** As in `/_delete_by_query`, `/points/delete` and `/dropAll`, but not in `/deleted-items` or `/drag-drop`. */
function hasDeletingSegment(url: string): boolean {
  const [path = "", query = ""] = url.replace(/^\w+:\/\//, "").split("?");
  const actions = [...query.matchAll(/(?:^|&)(?:action|op|cmd|command)=(\w+)/gi)].map(([, action = ""]) => action);
  return [...path.split("/").slice(1), ...actions].some((segment) => {
    const words = segment.split(/[-_:.]|(?<=[a-z])(?=[A-Z])/).filter((word) => word !== "");
    const [first = "", last = ""] = [words[0], words.at(-1)].map((word) => word?.toLowerCase());
    return first === "drop" || DELETING_WORD.test(first) || DELETING_WORD.test(last);
  });
}

function holdsDestructiveStatement(text: string): boolean {
  return [...text.matchAll(STATEMENT)].some(
    ([, statement = ""]) => riskOfSql(statement) === "destroys" || /^(match|alter)\b.*\bdelete\b/is.test(statement),
  );
}

function decoded(text: string): string {
  return text.replace(/%20|\+/g, " ");
}
