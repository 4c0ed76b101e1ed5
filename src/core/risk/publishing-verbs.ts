import { display } from "../shell/text.ts";
import { isHarmlessVerb, isOnlyTrying, ownWordsOf, possibleVerbsIn } from "./deleting-verbs.ts";
import type { Invocation } from "./entry.ts";
import { type Impacts, irreversible } from "./impacts.ts";

const VERBS = "deploy|redeploy|publish|unpublish|upload|push|submit|deliver|promote";
/** The verb alone, or in a compound such as `upload-folder`, `deploy:prod` or `site:publish`, but not `pre-push`. */
const PUBLISHING_VERB = new RegExp(`^(${VERBS})([-:][a-z:-]+)?$|^[a-z-]+:(${VERBS})$`);
const PUBLISHING_OPTION = /^--(upload(-(app|package|symbols))?|push|deploy|publish=always)$/;

/** `release` is also the name of a kind of build, so it counts only beside one of these words. */
const MAKES_A_RELEASE = /^(create|-y|--yes|--prod|--production)$/;

/** After the verb, these words make it a noun, as in `tool deploy status`. */
const ONLY_LOOKS = /^(status|list|ls|show|get|describe|info|logs?|history|diff|plan|preview|check|validate|help|init)$/;

const STAYS_LOCAL = /^--local$|^(--[\w-]+=)?(\w+:\/\/)?(localhost|127\.0\.0\.1)(:\d+)?(\/|$)/;

/**
 * The operands of a linter or an editor are paths, and a folder is often named `deploy`.
 * `adb push` and `simctl push` only reach the device that an app is being tried on.
 */
const NEVER_PUBLISHES = /(lint|check|fmt|format)$|^(flake8|pyright|bandit|cloc|tokei|code|n?vim|nano|adb|simctl)$/;

/** A later operand is more likely a name than a subcommand. */
const MAX_OPERANDS = 3;

/** For an installed program that Belay has no entry for: whether its words say that it publishes or deploys. */
export function publishesByVerb(command: Invocation, program = ""): Impacts {
  if (isOnlyTrying(command) || NEVER_PUBLISHES.test(program)) return [];
  const words = ownWordsOf(command);
  if (words.some((word) => STAYS_LOCAL.test(word))) return [];
  const verb = publishingVerbIn(words) ?? words.find((word) => PUBLISHING_OPTION.test(word));
  return verb === undefined ? [] : irreversible(`may publish or deploy, going by "${display(verb)}"`, "release");
}

/** As `make deploy` and `npm run release:publish` do, whatever their scripts turn out to hold. */
export function namesPublishing([, ...args]: readonly string[]): boolean {
  return publishingVerbIn(args.filter((word) => word !== "run")) !== undefined;
}

function publishingVerbIn(words: readonly string[]): string | undefined {
  const operands = possibleVerbsIn(words);
  if (operands[0] === "release" && words.some((word) => MAKES_A_RELEASE.test(word))) return "release";
  for (const [at, operand] of operands.slice(0, MAX_OPERANDS).entries()) {
    if (isHarmlessVerb(operand)) return undefined;
    if (!PUBLISHING_VERB.test(operand)) continue;
    const nextWord = operand.split(/[-:]/)[1] ?? operands[at + 1] ?? "";
    return ONLY_LOOKS.test(nextWord) ? undefined : operand;
  }
  return undefined;
}
