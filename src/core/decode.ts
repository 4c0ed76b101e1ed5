// Windows editors and spreadsheets put a byte-order mark at the start of a file. Only this module knows about it.

interface DecodeOptions {
  /** Invalid bytes throw `ERR_ENCODING_INVALID_ENCODED_DATA`, instead of becoming replacement characters. */
  strict?: boolean;
  /** Bytes that start with a UTF-16 mark are read as UTF-16, which is how spreadsheets export "Unicode text". */
  allowUtf16?: boolean;
  /** For text that must be passed on exactly as it came. */
  keepMark?: boolean;
}

/** Reads bytes as UTF-8, and drops a byte-order mark. */
export function decodeText(bytes: Buffer, { strict, allowUtf16, keepMark }: DecodeOptions = {}): string {
  const encoding = allowUtf16 ? markedEncoding(bytes) : "utf-8";
  return new TextDecoder(encoding, { fatal: strict, ignoreBOM: keepMark }).decode(bytes);
}

/** For text that was decoded with its mark, such as a file that will be edited and written back. */
export function withoutByteOrderMark(text: string): string {
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

function markedEncoding(bytes: Buffer): string {
  const start = bytes.toString("hex", 0, 4);
  // The mark of UTF-32 begins like that of UTF-16.
  if (start.startsWith("fffe") && start !== "fffe0000") return "utf-16le";
  return start.startsWith("feff") ? "utf-16be" : "utf-8";
}
