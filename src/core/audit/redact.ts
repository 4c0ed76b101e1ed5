const MARK = "[redacted]";
const SECRET_NAME = "(?:api_?-?key|access_?-?key|private_?-?key|secret|token|passw(?:or)?d|credentials?)";

/** Each pattern matches a secret, after whatever its first group says must stay. All are linear in the text. */
const SECRETS: readonly RegExp[] = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w+/=\s\\:,-]*/g,
  /()\b(?:sk|pk|rk)[-_](?:ant|proj|live|test|or|svcacct)[-_][\w-]{8,}|\bsk-[A-Za-z0-9]{20,}/g,
  /()\b(?:belay_|gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abeprs]-|pypi-|AIza)[\w-]{20,}/g,
  /()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(:\/\/[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)/g,
  /(\bauthorization["']?: ?["']?(?:bearer|basic|token) |\bBearer (?=\S{16}))[\w.~+/=-]+/gi,
  /(\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"']+/g,
  new RegExp(
    `(${SECRET_NAME}(?:_key|_key_base)?["']?(?:=|: ?| = (?=["']))|--[a-z-]{0,20}${SECRET_NAME} )(?:"[^"\\n$]{4,}"|'[^'\\n]{4,}'|[^\\s"'$&;,(]{6,})`,
    "gi",
  ),
];

export type Redactor = (text: string) => string;

/** Hides well-known secret shapes, and the values of those variables in `env` whose names mark them as secret. */
export function redactor(env: Readonly<Record<string, string | undefined>>): Redactor {
  const named = new RegExp(`${SECRET_NAME}|_key$`, "i");
  const values = Object.entries(env).flatMap(([name, value]) =>
    named.test(name) && value && value.length >= 8 ? [value] : [],
  );
  return (text) => {
    const withoutValues = values.reduce((rest, value) => rest.replaceAll(value, MARK), text);
    return SECRETS.reduce((rest, pattern) => rest.replace(pattern, `$1${MARK}`), withoutValues);
  };
}

/** Redacts every string within a JSON value. */
export function redactJson<T>(value: T, redact: Redactor): T {
  return JSON.parse(JSON.stringify(value, (_key, item: unknown) => (typeof item === "string" ? redact(item) : item)));
}
