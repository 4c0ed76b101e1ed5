// Which variables hold a secret, judged by their names and their values.
import type { Env } from "../machine.ts";
import { parseFields, type Variable } from "./fields.ts";
import { looksRandom, mayBeRandom, readsAsWords } from "./words.ts";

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
  flags branch image view theme layout class module backend engine storage adapter strategy algorithm hasher column field
  index namespace cluster`.split(/\s+/),
);

/** A key that finds data opens nothing, and the address at which one signs in is public. */
const SETTING_PHRASE =
  /\b(partition|sort|range|primary|foreign|unique|shard|row|cache|routing|lookup|group|object|idempotency) keys?$|\b(auth|authorization|token) (url|uri|endpoint)$/;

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
const NAME_IN_CODE = /^[A-Za-z_][\w./\\:-]*$/;
const PASSPHRASE = /^[A-Za-z]+(-[A-Za-z]+){2,}$/;

/** An item of a list, a header or a connection string. It keeps the `=` signs with which base64 ends. */
const PART = /[^\s,;:=&?|@"'{}[\]()<>]+(={1,2}(?![^\s,;"']))?/g;
const AFTER_SCHEME = /\b(?:Bearer|Basic|Token) ([\w.~+/=-]+)/gi;
const AFTER_USER = /^[\w.@-]+:(?!\/\/)(\S+)$/;
/** A value such as `${DB_PASS}`, `var.password` or `<%= ENV["KEY"] %>` says where a secret is. */
const REFERENCE = /^(\$[{(]|\$[A-Z_]+$|%|<|\{\{|!|(var|local|data)\.|env\()/;

function wordsOf(name: string): string[] {
  const spaced = name.replace(/([a-z])([A-Z])/g, "$1 $2");
  return spaced.toLowerCase().match(/[a-z]+/g) ?? [];
}

function namesPublicValue(name: string): boolean {
  return wordsOf(name).some((word) => word === "public" || word === "publishable");
}

function namesSetting(name: string): boolean {
  const words = wordsOf(name);
  return SETTING_WORDS.has(words.at(-1) ?? "") || SETTING_PHRASE.test(words.join(" ")) || namesPublicValue(name);
}

/** Also true for `AUTH_HEADER` and `API_KEYS`, which may hold secrets and may just as well hold names. */
function mentionsSecret(name: string): boolean {
  const isSecretWord = (word: string): boolean => SECRET_WORD.test(word) || SECRET_WORD.test(word.replace(/s$/, ""));
  return !NEVER_SECRET.test(name) && wordsOf(name).some(isSecretWord);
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

function isPath(value: string): boolean {
  return PATH.test(value) && !mayBeRandom(value);
}

/** As in `UserDashboard`, `customer_id` or `America/New_York`. */
function isNameInCode(value: string): boolean {
  return NAME_IN_CODE.test(value) && !PASSPHRASE.test(value) && readsAsWords(value) && !mayBeRandom(value);
}

/** Whether a value is harmless by the look of it, whatever it is called. */
function isPlainValue(value: string): boolean {
  if (ADDRESS.test(value) || HOST_OR_EMAIL.test(value)) return !mayBeRandom(value);
  return isWeak(value) || isPath(value) || isNameInCode(value);
}

function partsOf(value: string): string[] {
  const parts = value.match(PART) ?? [];
  // Elsewhere a slash may be a character of base64.
  return ADDRESS.test(value) ? parts.flatMap((part) => part.split("/")) : parts;
}

/** The passwords inside an address or a connection string, whatever the variable is called. */
export function passwordsIn(value: string): string[] {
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

/** Whether a field of a JSON value or of a settings file is named as a secret, and has the secret written out. */
export function isSecretField({ name, value }: Variable): boolean {
  // In data, `key` is mostly the name of some other field.
  if (name.toLowerCase() === "key") return looksRandom(value);
  const isEmptyOrSwitch = /^([|>~-]{0,2}|true|false|null|none|yes|no|\d{1,3}),?$/i.test(value);
  return looksSecret(name) && !isEmptyOrSwitch && !REFERENCE.test(value) && !isPath(value);
}

/** Under a name such as `api_tokens` or `auth_header`, a value is secret unless it is plainly a setting. */
export function secretsInLikelyField({ name, value }: Variable): string[] {
  if (!mentionsSecret(name) || REFERENCE.test(value) || isPlainValue(value)) return [];
  return namesSetting(name) ? secretsInNamedSetting({ name, value }) : secretsInValue(value);
}

/** The secrets within a value that may be harmless otherwise. A program often prints one of them without the rest. */
function secretsWithin(value: string): string[] {
  const fields = value.includes("{") ? parseFields(value).filter(isSecretField) : [];
  const tokens = [...value.matchAll(AFTER_SCHEME)].map(([, token = ""]) => token);
  return [
    ...passwordsIn(value),
    ...fields.map((field) => field.value),
    ...tokens.filter((token) => !isPlainValue(token)),
    ...partsOf(value).filter(looksRandom),
  ];
}

/** For a value that is known to be secret. Its ordinary words, such as `Bearer` or `admin`, are no secrets by themselves. */
export function secretsInValue(value: string): string[] {
  const token = value.replace(/^(Bearer|Basic|Token) /i, "");
  const password = AFTER_USER.exec(value)?.slice(1) ?? [];
  // An address or an object also holds the names of projects and accounts.
  const isList = !ADDRESS.test(value) && !value.includes("{");
  const items = isList ? partsOf(value).filter((part) => !isPlainValue(part)) : [];
  return [value, token, ...password, ...items, ...secretsWithin(value)];
}

/** The name of a setting vouches for its words, but not for a token among them. */
function secretsInNamedSetting({ name, value }: Variable): string[] {
  // Hosts and temporary folders often have generated names.
  const isPlace = HOST_OR_EMAIL.test(value) || PATH.test(value);
  if (isPlace || namesPublicValue(name)) return passwordsIn(value);
  // The last word may also say whose secret it is, as in `DB_PASSWORD_BACKEND`.
  const mayBePassword = mentionsSecret(name) && /^[^\s_.:/,-]+$/.test(value) && !isPlainValue(value);
  return mayBePassword ? secretsInValue(value) : secretsWithin(value);
}

/** An environment is mostly ordinary settings, so there only the name can make a value secret. */
export function secretsInEnvironment(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    if (looksSecret(name) && !isPath(value)) return secretsInValue(value);
    return mentionsSecret(name) ? secretsInNamedSetting({ name, value }) : passwordsIn(value);
  });
}

/** A `.env` file or a lane's `env` is where people put secrets, so there every value is one, unless it is plainly not. */
export function secretsInSettings(variables: readonly Variable[]): string[] {
  return variables.flatMap(secretsInSetting);
}

function secretsInSetting({ name, value }: Variable): string[] {
  // A script may save its whole environment, with the id of its job.
  if (name.startsWith("BELAY_")) return passwordsIn(value);
  if (looksSecret(name)) return isPath(value) ? [] : secretsInValue(value);
  if (namesSetting(name) && !ADDRESS.test(value)) return secretsInNamedSetting({ name, value });
  // Under a name such as `API_KEYS`, words are a passphrase.
  if (isNameInCode(value) && mentionsSecret(name)) return secretsInValue(value);
  if (isPlainValue(value)) return passwordsIn(value);
  return mentionsSecret(name) ? secretsInValue(value) : [value, ...secretsWithin(value)];
}
