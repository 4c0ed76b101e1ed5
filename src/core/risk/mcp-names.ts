/** From the least to the most serious. `examine` reads the paths that it is given, but may have other results. */
const INTENTS = [
  "read",
  "examine",
  "unknown",
  "copy",
  "write",
  "move",
  "operate",
  "merge",
  "publish",
  "send",
  "pay",
  "delete",
] as const;

/** What a tool's name says that it does. */
export type Intent = (typeof INTENTS)[number];

const VERBS = tableOf({
  read: `get list read search find fetch describe show view lookup count retrieve inspect grep glob stat info status
    diff history tree whoami docs think sequentialthinking`,
  examine: "analyze analyse explain summarize check validate verify lint test scan parse preview resolve load browse",
  write: `write edit create update add append insert put set save patch replace modify upsert make mkdir touch generate
    download export apply submit place issue open format init mark draft cancel close finalize void capture confirm schedule`,
  move: "move rename mv",
  copy: "copy cp",
  send: "send post reply forward comment tweet retweet invite share notify broadcast upload email sms dm respond",
  publish: "publish unpublish push deploy redeploy release promote",
  merge: "merge",
  pay: "pay charge refund transfer purchase buy sell checkout withdraw payout",
  delete: `delete del remove rm rmdir unlink drop destroy purge truncate wipe erase trash revoke terminate prune
    flush flushall flushdb`,
});

/** Creating or changing one of these puts it before other people, or moves money. */
const PUBLIC_NOUNS = tableOf({
  send: "message messages mail email sms post tweet comment reply review invite invitation broadcast campaign",
  publish: "issue ticket pull pr merge release deployment gist repository discussion",
  pay: "payment charge refund payout invoice order transfer subscription dispute",
});

/** These name the thing as often as the act, as in `release_list` or `history_delete`. */
const ALSO_NOUNS = new Set(
  `post reply comment tweet invite share email sms release merge charge refund transfer payout issue draft patch
  info status diff history tree docs test check`.split(/\s+/),
);

/** Names whose verb would mislead, by their words. */
const EXCEPTIONS: readonly (readonly [RegExp, Intent])[] = [
  [/\bgit (log|status|diff( \w+)?)$|^(directory tree|query docs|resolve library id)$/, "read"],
  [/\bconversations (history|replies|info)$|\bbrowser (snapshot|console messages|network requests)$/, "read"],
  // A name that is made from an HTTP route starts with the route's method.
  [/\bapi post .*\b(query|search)$/, "read"],
  [/\b(git checkout|checkout branch|send keys|(remove|delete) breakpoints?)\b/, "unknown"],
  [/\bbrowser (drop|file upload)$/, "examine"],
  // Deleting a part of a file is an edit.
  [/\b(delete|remove) (lines?|symbol|imports?|text)$/, "write"],
  [/\b(update|replace) many$/, "delete"],
  [
    /^(run|rerun|trigger|dispatch|cancel) (workflow|pipeline)\b|\b(workflow|actions|pipeline) (run trigger|trigger|dispatch)$/,
    "operate",
  ],
  [
    /\b(pause|stop|restart|reboot|reset|restore|rollback|scale) (project|branch|database|cluster|instance|service|deployment)s?$/,
    "operate",
  ],
];

/** The words of a name in any of the usual spellings: `send_mail`, `sendMail`, `send-mail`. */
export function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z\d])([A-Z])/g, "$1 $2");
  return spaced.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

/** A name such as `get_and_delete_message` has several parts, of which the most serious counts. */
export function intentOf(words: readonly string[]): Intent {
  const parts = words.join(" ").split(/ (?:and|or|then) /);
  const ranks = parts.map((part) => INTENTS.indexOf(intentOfPart(part)));
  return INTENTS[Math.max(...ranks)] ?? "unknown";
}

function intentOfPart(part: string): Intent {
  const exception = EXCEPTIONS.find(([pattern]) => pattern.test(part));
  if (exception) return exception[1];
  const words = part.split(" ");
  const verb = mainVerb(words);
  const intent = VERBS.get(verb) ?? "unknown";
  const staysPrivate = words.includes("draft") || verb === "mark";
  if (intent !== "write" || staysPrivate) return intent;
  const noun = words.find((word) => word !== verb && PUBLIC_NOUNS.has(word));
  return PUBLIC_NOUNS.get(noun ?? "") ?? intent;
}

/** The first verb, so that `get_merge_request` only reads. Words before it are a prefix, such as `slack`. */
function mainVerb(words: readonly string[]): string {
  const first = words.find((word) => VERBS.has(word)) ?? "";
  const last = words.at(-1) ?? "";
  const endsInVerb = VERBS.has(last) && !ALSO_NOUNS.has(last);
  if (ALSO_NOUNS.has(first) && endsInVerb) return last;
  // `reset_history` and `change_status` do not read: their verb is one that Belay does not know.
  const isOnlyObject = ALSO_NOUNS.has(first) && VERBS.get(first) === "read" && words[0] !== first;
  return isOnlyObject ? "" : first;
}

function tableOf(wordsByIntent: Partial<Record<Intent, string>>): Map<string, Intent> {
  const entries = Object.entries(wordsByIntent) as [Intent, string][];
  return new Map(entries.flatMap(([intent, words]) => words.split(/\s+/).map((word) => [word, intent] as const)));
}
