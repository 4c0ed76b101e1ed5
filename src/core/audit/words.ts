// Tells text that a person made up from words, such as `S3Boto3Storage`, from text that a machine generated.

/** A word or an abbreviation with the number after it. `S3Boto3Storage` has `S3`, `Boto3` and `Storage`. */
const PIECE = /[A-Z]?[a-z]+\d*|[A-Z]+(?![a-z])\d*|\d+/g;
/** Names have many of these. Counted as pieces, they would make `getUserById` look generated. */
const SMALL_WORD = /(?<=[a-z])(By|Id|To|Of|In|On|Is|At|Up|Db)(?![a-z])/g;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;

const MIN_MEAN_PIECE_CHARS = 3.5;
const MIN_RANDOM_PIECES = 4;
const MAX_MEAN_RANDOM_PIECE_CHARS = 3;

function piecesOf(text: string): string[] {
  return text.replace(SMALL_WORD, " ").match(PIECE) ?? [];
}

function isPronounceable(piece: string): boolean {
  const hasShapeOfWord = /^[A-Za-z][a-z]{2,14}\d*$/.test(piece);
  const hasVowels = /[aeiouy]/i.test(piece) && !/[^aeiouy\d]{5}/i.test(piece);
  return hasShapeOfWord && hasVowels && !/q[^ul]|[jvx][^aeiouyptc\d]/i.test(piece);
}

/** Whether it is several words, as a name in code is. One word with a number, such as `Summer24`, is not. */
export function readsAsWords(text: string): boolean {
  // People put a digit inside a word, or a long number after it, to make a password.
  if (/\d[a-z]|\d{4}/.test(text)) return false;
  const pieces = piecesOf(text);
  const chars = pieces.join("").length;
  const charsInWords = pieces.filter(isPronounceable).join("").length;
  const hasSeveralPieces = (text.match(PIECE) ?? []).length > 1;
  return hasSeveralPieces && chars >= pieces.length * MIN_MEAN_PIECE_CHARS && charsInWords * 2 >= chars;
}

/** Whether some part of it could be generated. That is enough to doubt that a path or an address is harmless. */
export function mayBeRandom(text: string): boolean {
  const runs = text.match(/[A-Za-z0-9+]{12,}/g) ?? [];
  const isMixed = (run: string): boolean => /\d/.test(run) || (run.match(/[a-z][A-Z]/g) ?? []).length > 2;
  return runs.some((run) => isMixed(run) && !readsAsWords(run));
}

/** Whether some part of it is plainly generated. That is enough to hide it under the name of a setting. */
export function looksRandom(text: string): boolean {
  const runs = text.match(/[A-Za-z0-9+]{10,}/g) ?? [];
  const isHex = (run: string): boolean => /^[\da-f]{12,}$/i.test(run) && /[a-f]/i.test(run);
  const isJumbled = (run: string): boolean => piecesOf(run).length >= MIN_RANDOM_PIECES && !readsAsWords(run);
  return UUID.test(text) || runs.some((run) => isHex(run) || isJumbled(run)) || hasBrokenUpToken(text);
}

/** Dashes and slashes can break a token into runs that are each too short to judge. */
function hasBrokenUpToken(text: string): boolean {
  const runs = text.match(/[\w+/-]{12,}/g) ?? [];
  return runs.some((run) => {
    const pieces = piecesOf(run);
    const hasShortPieces = pieces.join("").length < pieces.length * MAX_MEAN_RANDOM_PIECE_CHARS;
    // The name of a model, such as `Qwen3-30B-A3B`, has short pieces too, but no capital in the middle of one.
    return hasShortPieces && /[a-z][A-Z]/.test(run);
  });
}
