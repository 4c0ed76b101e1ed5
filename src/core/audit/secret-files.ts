// Files that hold secrets: which they are, and what they say.

import { posix } from "node:path";
import type { ChangedKeys } from "./changed-keys.ts";
import { parseFields, parseGroups, unescaped, type Variable, withoutComment } from "./fields.ts";
import { KEY_BEGIN } from "./shapes.ts";
import { isSecretField, passwordsIn, secretsInLikelyField, secretsInSettings, secretsInValue } from "./variables.ts";
import { looksRandom } from "./words.ts";

const ENV_NAME = /^((\.env|\.envrc|\.dev\.vars)([._ -].+|~)?|.+\.env|\.flaskenv|\.secrets)$/;
const EXAMPLE_NAME = /(^|[._-])(examples?|sample|template|tpl|dist|defaults|schema)([._-]|$)|\.([cm]?[jt]s|py|md)$/;
const KEY_NAME =
  /^(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|\.netrc|\.pgpass|\.git-credentials|\.pypirc|\.htpasswd|credentials(\.json)?|secrets\.(json|toml|ya?ml))$|\.(key|p8|p12|pfx|ppk|jks|keystore|tfstate(\.backup)?)$/;
/** All that these hold is there to be kept secret. */
const CREDENTIALS_NAME =
  /^(credentials|(.*\.)?(secrets|credentials)([._-].+)?\.(json|ya?ml|toml|ini|conf|properties)|(client_secret|service[_-]?account).*\.json)$/i;
/** Tools keep their passwords in these, among ordinary settings. */
const TOOL_SETTINGS_NAME =
  /\.tfvars(\.json)?$|^(\.(npmrc|yarnrc\.yml|pypirc|terraformrc|s3cfg|my\.cnf|dockercfg)|kubeconfig|auth\.json|local\.settings\.json|(gradle|local)\.properties)$/;
const SETTINGS_NAME = /\.(jsonc?|ya?ml|toml|ini|cfg|cnf|conf|config|properties|hcl|vars)$|^\.\w+rc$/;
/** These may hold a key, or just as well a certificate or ordinary settings. */
const MAYBE_KEY_NAME = /^\.?[^.]+$|\.(pem|asc|json|txt|ya?ml)$/;
const KEY_CONTENT = new RegExp(`${KEY_BEGIN.source}[^]{0,200}?[A-Za-z0-9+/]{40}|:_(authToken|auth|password)=[^$\\s]`);

const ASSIGNMENT =
  /^[^\S\r\n]*(?:#[# \t]*)?(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|(?<=^[A-Z][A-Z0-9_]*):[ \t])[ \t]*(?:"((?:\\.|[^"\\])*)"(?!\w)|'([^']*)'|`([^`]*)`|(.*))/gm;

export function isEnvFile(path: string): boolean {
  const name = posix.basename(path);
  return ENV_NAME.test(name) && !EXAMPLE_NAME.test(name);
}

/** Whether it is a file such as `prod.tfvars`, `.npmrc` or `secrets.yml`, in which people are meant to put credentials. */
export function isCredentialsFile(path: string): boolean {
  const name = posix.basename(path);
  return (CREDENTIALS_NAME.test(name) || TOOL_SETTINGS_NAME.test(name)) && !EXAMPLE_NAME.test(name);
}

/** Whether `secretsInFile` can take values from it. */
export function hasSecretValues(path: string): boolean {
  return isEnvFile(path) || isCredentialsFile(path);
}

/** Whether a file's content is worth a look with `holdsCredential`. */
export function isSettingsFile(path: string): boolean {
  return isCredentialsFile(path) || SETTINGS_NAME.test(posix.basename(path));
}

export function holdsCredential(path: string, content: string): boolean {
  return secretsInFile(path, content).length > 0;
}

/** The secret values in a `.env` file or a settings file. */
export function secretsInFile(path: string, content: string): string[] {
  if (isEnvFile(path)) return secretsInSettings(parseEnvFile(content));
  // Other settings files are full of generated ids, such as those of machine images, which are no secrets.
  const holdsOnlyCredentials = CREDENTIALS_NAME.test(posix.basename(path));
  const fields = parseFields(content);
  const single = fields.flatMap((field) => {
    const isSecret = isSecretField(field) || (holdsOnlyCredentials && looksRandom(field.value));
    return isSecret ? secretsInValue(field.value) : passwordsIn(field.value);
  });
  if (!isCredentialsFile(path)) return single;
  return [...single, ...[...fields, ...parseGroups(content)].flatMap(secretsInLikelyField)];
}

/** Whether its name alone says that a file holds keys or passwords. */
export function isKeyFile(path: string): boolean {
  return KEY_NAME.test(posix.basename(path));
}

/** Whether a file's content is worth a look with `holdsKey`. */
export function mayBeKeyFile(path: string): boolean {
  return MAYBE_KEY_NAME.test(posix.basename(path));
}

export function holdsKey(content: string): boolean {
  return KEY_CONTENT.test(content);
}

/**
 * Every assignment in a `.env` file, in order. That includes repeated and commented ones, since `cat` prints them too.
 * Node's `parseEnv` drops those, and it ends an unquoted password at a `#`, where shells and Docker Compose do not.
 */
export function parseEnvFile(text: string): Variable[] {
  return [...text.matchAll(ASSIGNMENT)].flatMap(([, name = "", double, single, backtick, bare = ""]) => {
    const readings = double === undefined ? [single ?? backtick ?? withoutComment(bare)] : [double, unescaped(double)];
    return [...new Set(readings)].map((value) => ({ name, value: value.replace(/\r\n?/g, "\n") }));
  });
}

/** The names whose values differ between two versions of a `.env` file. To comment a line out is to remove it. */
export function changedKeys(before: string, after: string): ChangedKeys {
  const valuesIn = (text: string): Map<string, string> => {
    const variables = parseEnvFile(text.replace(/^[^\S\r\n]*#.*/gm, ""));
    // An unquoted line of base64 that ends in `=` reads as a name with no value.
    const named = variables.filter(({ name, value }) => !(/^=?$/.test(value) && /[a-z]/.test(name)));
    return new Map(named.map(({ name, value }) => [name, value]));
  };
  const old = valuesIn(before);
  const current = valuesIn(after);
  return {
    added: [...current.keys()].filter((name) => !old.has(name)),
    changed: [...current.keys()].filter((name) => old.has(name) && old.get(name) !== current.get(name)),
    removed: [...old.keys()].filter((name) => !current.has(name)),
  };
}
