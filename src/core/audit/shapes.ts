// Secrets that can be told by how they look, without knowing their values. Every search is linear in the text.
import { isCodeOrProse } from "./lookalikes.ts";
import { looksSecret } from "./variables.ts";

/** A part of a text, from `start` up to but not including `end`. */
export interface Span {
  start: number;
  end: number;
}

export const KEY_BEGIN = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;
export const KEY_END = /-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;

const KEY_BODY_CHAR = /[A-Za-z0-9+/=\r\n\\]/;
const TOKEN_PREFIX = "\\b(?:belay_|gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abeprs]-|pypi-|AIza)";
const TOKEN_HINTS = "belay_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ hf_ xox pypi- aiza".split(" ");
const SECRET_NAME = "(?:api_?-?key|access_?-?key|private_?-?key|secret|token|passw(?:or)?d|credentials?)";

interface Shape {
  /**
   * Every match holds one of these, in any letter case. Each hook is a new process, and compiling all the patterns
   * would add milliseconds to every one.
   */
  hints: readonly string[];
  /** A first group is text that leads up to the secret and is no part of it. */
  pattern: RegExp;
  /** Source code has this shape too, so each match needs a second look. */
  occursInCode?: boolean;
}

const KEY_ENDING: Shape = { hints: ["private key"], pattern: new RegExp(KEY_END, "g") };

const TOKENS: readonly Shape[] = [
  {
    hints: ["private key"],
    pattern: new RegExp(`${KEY_BEGIN.source}(?:(?:(?!-----)[^]){0,16000}${KEY_END.source}|[\\w+/=\\s\\\\:,-]*)`, "g"),
  },
  {
    hints: ["k-", "k_"],
    pattern: /\b(?:sk|pk|rk)[-_](?:ant|proj|live|test|or|svcacct)[-_][\w-]{8,}|\bsk-[A-Za-z0-9]{20,}/g,
  },
  // Without a capital or a digit it may be a name in code, such as `npm_config_cache_folder_name`.
  { hints: TOKEN_HINTS, pattern: new RegExp(`${TOKEN_PREFIX}(?=[a-z_-]{0,200}[A-Z0-9])[\\w-]{20,}`, "g") },
  { hints: ["akia", "asia"], pattern: /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g },
  { hints: ["eyj"], pattern: /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g },
];

const LIKELY_SECRETS: readonly Shape[] = [
  { hints: TOKEN_HINTS, pattern: new RegExp(`${TOKEN_PREFIX}[\\w-]{20,}`, "g") },
  { hints: ["://"], pattern: /(:\/\/[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)/g },
  // A database's password often has an unescaped `/` or `@`, which in a web address would start the path.
  {
    hints: ["://"],
    pattern:
      /(\b(?:postgres(?:ql)?|mysql|mariadb|mongodb(?:\+srv)?|rediss?|amqps?):\/\/[^\s/:@]{0,100}:)[^\s"']{1,200}(?=@)/g,
  },
  {
    hints: ["authorization", "bearer"],
    pattern: /(\bauthorization["']?: ?["']?(?:bearer|basic|token) |\bBearer (?=\S{16}))[\w.~+/=-]+/gi,
  },
  { hints: ["curl"], pattern: /(\bcurl\b[^\n]{0,200}? (?:-u|--user) ["']?[^\s:]{1,100}:)[^\s"']+/g },
  {
    hints: ["key", "secret", "token", "passw", "credential"],
    pattern: new RegExp(
      `(${SECRET_NAME}(?:_key|_key_base)?["']?(?:=|: ?| = (?=["']))|--[a-z-]{0,20}${SECRET_NAME} )(?:"[^"\\n$]{4,}"|'[^'\\n]{4,}'|[^\\s"'$&;,(]{6,})`,
      "gi",
    ),
    occursInCode: true,
  },
];

const VARIABLE_NAME = /\b[A-Z][A-Z0-9_]{1,80}(?==)/g;
const ASSIGNED_VALUE = /"[^"\n$]{4,}"|'[^'\n]{4,}'|(?!(?:true|false|null|none)\b)[^\s"'$&;,(=][^\s"'&;]{3,}/y;

function matchesOf(shapes: readonly Shape[], text: string): Span[] {
  const lowerCase = text.toLowerCase();
  const possible = shapes.filter(({ hints }) => hints.some((hint) => lowerCase.includes(hint)));
  return possible.flatMap(({ pattern, occursInCode }) =>
    [...text.matchAll(pattern)].flatMap(({ 0: whole, 1: lead = "", index }) => {
      const span = { start: index + lead.length, end: index + whole.length };
      return occursInCode && isLookalike(lead, span, text) ? [] : [span];
    }),
  );
}

function isLookalike(label: string, { start, end }: Span, text: string): boolean {
  return isCodeOrProse({ label, value: text.slice(start, end), following: text.slice(end, end + 2) });
}

/** The end of a private key whose start is missing, as after `tail`. */
function keyEndings(text: string): Span[] {
  return matchesOf([KEY_ENDING], text).flatMap(({ start: marker, end }) => {
    let start = marker;
    while (start > 0 && KEY_BODY_CHAR.test(text.charAt(start - 1))) start--;
    return start < marker ? [{ start, end }] : [];
  });
}

/** As in `DB_PASS=hunter2`. A command that sets a new secret is recorded before any file holds the value. */
function assignments(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: name, index } of text.matchAll(VARIABLE_NAME)) {
    const start = index + name.length + 1;
    if (start < (spans.at(-1)?.end ?? 0) || !looksSecret(name)) continue;
    ASSIGNED_VALUE.lastIndex = start;
    if (ASSIGNED_VALUE.test(text)) spans.push({ start, end: ASSIGNED_VALUE.lastIndex });
  }
  return spans;
}

/** Private keys, and tokens with a well-known prefix. Hardly anything else looks like these. */
export function findTokens(text: string): Span[] {
  return [...matchesOf(TOKENS, text), ...keyEndings(text)];
}

/** What stands where a secret usually does. It is a guess, which can be wrong for a string in source code. */
export function findLikelySecrets(text: string): Span[] {
  return [...matchesOf(LIKELY_SECRETS, text), ...assignments(text)];
}
