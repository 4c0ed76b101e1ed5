// Compilers and tests print code such as `token: string`. An agent needs to read that in order to fix its mistake.
import { readsAsWords } from "./words.ts";

/** Types, empty values, and the words with which a message goes on after `password:`. */
const ORDINARY_WORDS = new Set(
  `string number boolean bigint symbol object unknown undefined readonly typeof function integer buffer varchar optional
  required missing invalid expired incorrect cannot should expected`.split(/\s+/),
);

const CODE_CHARS = /^[A-Za-z_][\w.<>[\]|?:)}]*$/;
const ONE_WORD = /^([A-Z]?[a-z]{0,15}|[A-Z]{1,15}|([Uu]?[Ii]nt|[uif]|float|bytes)\d{1,3}(Array)?)$/;
const TYPE_NAME = /^[A-Z]\w*(Token|Str|String|Type|Ref|Credentials?)$/;
/** As in `config.API_KEY` or `user.password`. */
const MEMBER_THAT_HOLDS_SECRET = /\.\w*(key|secret|token|password|credentials?)$/i;

/** A text such as `password: string;`, in three parts. */
export interface Labelled {
  /** The name, and the colon or equals sign after it. */
  label: string;
  value: string;
  /** The first few characters after the value. */
  following: string;
}

/** Whether what stands in the place of a secret is a type, an expression or prose. In doubt, it is not. */
export function isCodeOrProse({ label, value, following }: Labelled): boolean {
  if (!CODE_CHARS.test(value)) return false;
  const words = value.match(/[A-Za-z0-9]+/g) ?? [];
  if (!words.every((word) => ONE_WORD.test(word) || readsAsWords(word))) return false;

  const name = /^\w+(\.\w+)*/.exec(value)?.[0] ?? "";
  const afterName = value.slice(name.length) + following;
  const isExpression = /^[<[(]/.test(afterName) || MEMBER_THAT_HOLDS_SECRET.test(name);
  const isPassedOn = label.startsWith(name) && /^ ?[,)}]/.test(afterName);
  if (isExpression || isPassedOn) return true;
  // After `=` or an option, even an ordinary word is somebody's password.
  if (!label.includes(":")) return false;

  if (ORDINARY_WORDS.has(name.toLowerCase()) || TYPE_NAME.test(name)) return true;
  // People choose a word as a password, but not as a token. Parsers say `Unexpected token: keyword`.
  if (/^token/i.test(label) && ONE_WORD.test(name)) return true;
  const isPlainWord = /^[a-z]+$/.test(name);
  return !isPlainWord && /^ ?[;,)}|=>]/.test(afterName);
}
