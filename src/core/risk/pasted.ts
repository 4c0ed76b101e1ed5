const SPACES = /\p{Zs}/gu;
/** Zero-width spaces and joiners, soft hyphens, byte order marks and direction marks. */
const INVISIBLE = /\p{Cf}/gu;
const CURLY_SINGLE_QUOTES = /[\u2018-\u201B]/g;
const CURLY_DOUBLE_QUOTES = /[\u201C-\u201F]/g;
const DASHES = /[\u2010-\u2015\u2212]/g;
const DASH_BEFORE_OPTION = /(?<= )[\u2013\u2014](?=[a-z])/gi;
const WHOLLY_QUOTED = /^(["'`])([^"'`]*)\1$/;

/**
 * What a person may have meant by text that was pasted from a web page, a chat or a word processor. These replace
 * spaces, quotes and dashes with characters that look the same. The text as it stands is always the first reading,
 * because a file's name may really hold such a character.
 */
export function readingsOf(text: string): string[] {
  const spaced = text.replace(INVISIBLE, "").replace(SPACES, " ").trim();
  const quoted = spaced.replace(CURLY_SINGLE_QUOTES, "'").replace(CURLY_DOUBLE_QUOTES, '"');
  const unwrapped = quoted.replace(WHOLLY_QUOTED, "$2");
  // An editor makes the same long dash of the `-` in `-rf` and of the `--` in `--force`.
  const withLongOptions = unwrapped.replace(DASH_BEFORE_OPTION, "--");
  const plain = [unwrapped, withLongOptions].map((reading) => reading.replace(DASHES, "-"));
  return [...new Set([text, spaced, ...plain])];
}
