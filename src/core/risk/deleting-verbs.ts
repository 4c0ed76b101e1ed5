import { display } from "../shell/text.ts";
import type { Invocation } from "./entry.ts";
import { type Impacts, irreversible } from "./impacts.ts";

function wordSet(list: string): ReadonlySet<string> {
  return new Set(list.trim().split(/\s+/));
}

const DELETING = wordSet(`delete del rm rmr rb remove prune purge forget destroy drop wipe erase truncate expunge
  obliterate nuke undefine flushall flushdb deleteall rmdir`);

/** These verbs mostly tidy a build. They count only beside a word for stored data, as in `splunk clean eventdata`. */
const TIDYING = wordSet("clean cleanup clear reset flush empty expire");
const STORED_DATA = wordSet(`all data eventdata userdata db database databases table tables index indexes indices queue
  queues topic topics bucket buckets backup backups snapshot snapshots kvstore store storage collection site trash`);

/** What can be made again, as in `pre-commit cache prune`. */
const REBUILT = wordSet("cache caches build dist deps dependency dependencies unused imports");

/** After any of these verbs, a word is a name or a search term, as in `tool test delete` or `tool help rm`. */
const HARMLESS_VERBS = wordSet(`test tests spec bench help man docs explain search grep find query list ls show
  get describe add install new create generate gen g scaffold init check lint format build compile print echo say`);

/** Generators that are written as a compound, as in `make:command purge`. */
const GENERATOR = /^(make|generate|new|create):|:(make|generate|new)$/;

/** A verb and its object written as a single word, as in `deletelocalsnapshots`. */
const JOINED_DELETING_VERB =
  /^(delete|remove|purge|destroy|erase|wipe)[a-z]*(snapshot|backup|volume|disk|database|data|bucket|user)s?$/;

/** The word after one of these options is a filter, a label or a setting, as in `-k delete` and `-vsync drop`. */
const TAKES_A_NAME =
  /^(-[kmtge]|-[a-z_]{4,}|--?(grep|filter|match|pattern|name|message|title|tag|label|run|only|skip|exclude|test\w*))$/;

const DELETING_OPTION = /^(--(delete|purge|destroy|wipe|erase)(-(all|everything|data|force))?|-rmr?|-delete)$/;
/** As in `kafka-delete-records.sh`. A name with underscores is more likely a function of some shell library. */
const DELETING_PROGRAM = /-(delete|purge|wipe|destroy)([-.]|$)|^ldapdelete$/;

/** A database statement, as in `turso db shell shop "DROP TABLE a"`. Capitals tell SQL from a sentence. */
const DELETING_STATEMENT =
  /^(drop (table|database|schema)|DROP [A-Z]+|TRUNCATE|DELETE FROM|MATCH\b.{0,200} DELETE)(?= )/;

/** Signs that a command is meant in earnest: it skips a confirmation, takes everything, or names another machine. */
const IN_EARNEST =
  /^(-[fy]|--(force|yes|all|recursive|no-?confirm|prod|production))$|^\w{1,20}:\/\/(?!localhost|127\.)/;

/** Subcommands are seldom nested deeper than this, with the values of a few options in between. */
const MAX_OPERANDS = 6;

/**
 * For a program that Belay has no entry for: whether its words say that it deletes something.
 * An agent tries out the project's own program as it builds it, as in `./todo rm 1`, so that needs a further sign.
 */
export function deletesByVerb(command: Invocation, program = "", isProjectCode = false): Impacts {
  const { words } = command;
  if (isOnlyTrying(command)) return [];
  if (isProjectCode && !words.some((word) => IN_EARNEST.test(word))) return [];
  const verb = deletingVerbIn(ownWordsOf(command)) ?? DELETING_PROGRAM.exec(program)?.[0].replace(/[-_.]/g, "");
  return verb === undefined ? [] : irreversible(`may delete data for good, going by "${display(verb)}"`, "data");
}

export function isHarmlessVerb(word: string): boolean {
  return HARMLESS_VERBS.has(word) || GENERATOR.test(word);
}

/** Whether the command is a dry run, or asks for help. */
export function isOnlyTrying(command: Invocation): boolean {
  return command.has("--dry-run|--dryrun|--help") || command.words.at(-1) === "-h";
}

/** The words after `--` belong to another command. */
export function ownWordsOf({ words }: Invocation): readonly string[] {
  const dashes = words.indexOf("--");
  return dashes < 0 ? words : words.slice(0, dashes);
}

/** The words that are neither options nor, as far as can be told, the values of options. */
export function possibleVerbsIn(words: readonly string[]): string[] {
  return words.filter((word, at) => !word.startsWith("-") && !TAKES_A_NAME.test(words[at - 1] ?? ""));
}

function deletingVerbIn(words: readonly string[]): string | undefined {
  const operands = possibleVerbsIn(words);
  for (const [at, operand] of operands.slice(0, MAX_OPERANDS).entries()) {
    if (isHarmlessVerb(operand)) return undefined;
    const pieces = piecesOf(operand);
    const context = [operands[at - 1] ?? "", ...pieces, operands[at + 1] ?? ""];
    // The verb comes first or last in a compound, as in `delete-bucket` and `sql:drop`.
    const ends = [pieces[0] ?? "", pieces.at(-1) ?? ""];
    if (ends.some((piece) => DELETING.has(piece) || JOINED_DELETING_VERB.test(piece)))
      return context.some((word) => REBUILT.has(word)) ? undefined : operand;
    if (ends.some((piece) => TIDYING.has(piece)) && context.some((word) => STORED_DATA.has(word))) return operand;
  }
  const statements = words.flatMap((word) => DELETING_STATEMENT.exec(word)?.[0] ?? []);
  return statements[0] ?? words.find((word) => DELETING_OPTION.test(word));
}

/** Empty for a word that is no subcommand, such as a file's name or a sentence. */
function piecesOf(word: string): string[] {
  if (!/^[a-z][a-z_:-]{0,60}$/i.test(word)) return [];
  return word.split(/[-_:]|(?<=[a-z])(?=[A-Z])/).map((piece) => piece.toLowerCase());
}
