// Which variables hold a secret, judged by their names and their values.
import type { Env } from "../machine.ts";

export interface Variable {
  name: string;
  value: string;
}

/** A shorter value would be found in innocent text all the time. */
const MIN_SECRET_CHARS = 6;
const MIN_UNNAMED_SECRET_CHARS = 8;

const SECRET_WORD =
  /^(\w*(secrets?|token|passw(or)?d|passphrase|credentials?)|(api|access|secret|private)?key|pass|pwd|pw|dsn|salt|pat|auth|authorization|cookie|webhook|mnemonic)$/;

/** As the last word of a name, these make it a setting, as in `TOKEN_FILE` or `NODE_ENV`. */
const SETTING_WORDS = new Set(
  `env environment mode level format host hostname port domain region zone tz timezone locale lang name user username
  email from title description model provider driver method type version db database schema table bucket queue prefix
  file path dir folder home root sock socket enabled disabled limit budget ttl timeout header scope scopes options opts
  flags branch image`.split(/\s+/),
);

/** Their names look secret, but shells and git set them to folders and to the names of settings. */
const NEVER_SECRET = /^(PWD|GIT_CONFIG_KEY_\d+)$/;

/** Everybody knows these, and hiding them would take ordinary words out of every message. */
const WELL_KNOWN_VALUES = new Set(
  `true false enabled disabled required optional default undefined password passwd secret changeme example sample dummy
  testing development production staging localhost postgres postgresql mariadb mongodb rabbitmq docker ubuntu redacted`.split(
    /\s+/,
  ),
);

const ADDRESS = /^[a-z][a-z0-9+.:-]*:\/\//i;
const PATH = /^(~|\.{1,2})?\/[\w.@/: -]*$/;
const HOST_OR_EMAIL = /^([\w.+-]+@)?[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?$/;
const NUMBER = /^[\d.,:]{1,15}$/;
const SHORT_WORDS = /^([A-Z]?[a-z_. -]{1,15}|[A-Z_. -]{1,15})$/;

function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z])([A-Z])/g, "$1 $2");
  return spaced.toLowerCase().match(/[a-z]+/g) ?? [];
}

function namesSetting(name: string): boolean {
  const words = wordsOf(name);
  return SETTING_WORDS.has(words.at(-1) ?? "") || words.includes("public") || words.includes("publishable");
}

export function looksSecret(name: string): boolean {
  return !NEVER_SECRET.test(name) && !namesSetting(name) && wordsOf(name).some((word) => SECRET_WORD.test(word));
}

/** Whether a value is worth hiding wherever it appears. */
export function isTelling(value: string): boolean {
  return value.length >= MIN_SECRET_CHARS && !WELL_KNOWN_VALUES.has(value.toLowerCase());
}

/** Whether a value could also be an ordinary word or number, or a part of a path or an id. */
export function isWeak(value: string): boolean {
  return value.length < MIN_UNNAMED_SECRET_CHARS || SHORT_WORDS.test(value) || NUMBER.test(value);
}

/** Whether some part of it looks generated, as a key does and a word does not. */
function hasRandomPart(value: string): boolean {
  const parts = value.match(/[A-Za-z0-9+]{12,}/g) ?? [];
  return parts.some((part) => /\d/.test(part) || (part.match(/[a-z][A-Z]/g) ?? []).length > 2);
}

function isPath(value: string): boolean {
  return PATH.test(value) && !hasRandomPart(value);
}

function isPlainSetting({ name, value }: Variable): boolean {
  // A script may save its whole environment, with the id of its job.
  if (name.startsWith("BELAY_")) return true;
  if (ADDRESS.test(value)) return !hasRandomPart(value);
  return namesSetting(name) || isWeak(value) || isPath(value) || (HOST_OR_EMAIL.test(value) && !hasRandomPart(value));
}

/** The passwords inside an address or a connection string, whatever the variable is called. */
function passwordsIn(value: string): string[] {
  // The last `@` ends the password, because people leave `/`, `#` and `@` in it unescaped.
  const afterUser = /:\/\/[^\s/:@]*:(?!\d+\/)(\S+)@/.exec(value)?.[1];
  const inPlaceOfUser = /:\/\/([^\s/:@]{16,})@/.exec(value)?.[1];
  const parameters = [...value.matchAll(/(?:^|[?&; ])(\w+)=([^&;\s]+)/g)]
    .filter(([, name = ""]) => looksSecret(name))
    .map(([, , parameter]) => parameter);
  const written = [afterUser, inPlaceOfUser, ...parameters].filter((each) => each !== undefined);
  return written.flatMap((each) => [each, percentDecoded(each)]);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    // A lone `%` shows that the text was never encoded.
    return text;
  }
}

/** For a value that is known to be secret. Programs often print only the token of `Bearer TOKEN`. */
export function secretsInValue(value: string): string[] {
  return [value, value.replace(/^(Bearer|Basic|Token) /i, ""), ...passwordsIn(value)];
}

/** An environment is mostly ordinary settings, so there only the name can make a value secret. */
export function secretsInEnvironment(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) =>
    looksSecret(name) && !isPath(value) ? secretsInValue(value) : passwordsIn(value),
  );
}

/** A `.env` file or a lane's `env` is where people put secrets, so there every value is one, unless it is plainly not. */
export function secretsInSettings(variables: readonly Variable[]): string[] {
  return variables.flatMap((variable) => {
    const { name, value } = variable;
    const isSecret = looksSecret(name) ? !isPath(value) : !isPlainSetting(variable);
    return isSecret ? secretsInValue(value) : passwordsIn(value);
  });
}
