import ms, { type StringValue } from "ms";

/** How one kind of number is written, in flags and files alike. */
export interface Quantity {
  /** Null if the text is not a valid value. */
  parse(text: string): number | null;
  /** Completes "must be …". */
  expected: string;
}

const SCALES: Readonly<Record<string, number>> = { "": 1, k: 1e3, m: 1e6 };

/** "100.000" is refused: it is a hundred in some countries and a hundred thousand in others. */
function wholeNumber(text: string): number | null {
  const [, digits, suffix = ""] =
    /^(\d+|\d{1,3}(?:[,_ ]\d{3})+|\d+\.\d+(?= ?[km])|\d+\.0)(?: ?([km]))?$/i.exec(text.trim()) ?? [];
  const value = Number((Number(digits?.replace(/[,_ ]/g, "")) * (SCALES[suffix.toLowerCase()] ?? 1)).toFixed(6));
  return Number.isSafeInteger(value) ? value : null;
}

function positive(value: number | null): number | null {
  return value !== null && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}

export function countFrom(min: number, max = Number.MAX_SAFE_INTEGER): Quantity {
  return {
    parse(text) {
      const value = wholeNumber(text);
      return value !== null && value >= min && value <= max ? value : null;
    },
    expected:
      max === Number.MAX_SAFE_INTEGER ? `a whole number, ${min} or more` : `a whole number from ${min} to ${max}`,
  };
}

export const TOKENS: Quantity = {
  parse: (text) => positive(wholeNumber(text)),
  expected: "a whole number above zero, such as 200000 or 200k",
};

/** In milliseconds. A bare number is seconds. */
export const DURATION: Quantity = {
  parse(text) {
    const trimmed = text.trim();
    if (/^(\d+(\.\d{1,2})?|0\.\d+|\d{1,3}([,_]\d{3})+)$/.test(trimmed))
      return positive(Number(trimmed.replace(/[,_]/g, "")) * 1000);
    if (trimmed.length > 50 || !/^(\d+(\.\d+)? ?[a-z]+ ?)+$/i.test(trimmed)) return null;
    const parts = trimmed.match(/[\d.]+ ?[a-z]+/gi) ?? [];
    return positive(parts.reduce((sum, part) => sum + ms(part as StringValue), 0));
  },
  expected: "a duration above zero, such as 90s, 45m or 2h",
};

export const DOLLARS: Quantity = {
  parse: (text) => positive(Number(/^\$?(\d*\.?\d+)(?: ?USD)?$/i.exec(text.trim())?.[1])),
  expected: "US dollars above zero, such as 5 or 0.50",
};

/** Many price lists are for one token. Read as the price of a million, such a number would switch a cost limit off. */
const LOWEST_RATE = 0.001;

/** A price, which may be nothing, as for a local model. */
export const RATE: Quantity = {
  parse(text) {
    if (/^\$?0(\.0+)?$/.test(text.trim())) return 0;
    const dollars = DOLLARS.parse(text);
    return dollars !== null && dollars >= LOWEST_RATE ? dollars : null;
  },
  expected: "US dollars for a million tokens, such as 3, 0.25 or 0, and not the price of one token",
};

const UNITS = ["b", "kb", "mb", "gb", "tb"];

export const BYTES: Quantity = {
  parse(text) {
    const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([kmgt]?)i?b?$/i.exec(text.trim()) ?? [];
    return positive(Math.round(Number(amount) * 1024 ** UNITS.indexOf(`${unit.toLowerCase()}b`)));
  },
  expected: "a size above zero, such as 500MB or 2GB",
};

export const DURATION_OR_ZERO: Quantity = {
  parse: (text) => (/^0[smhd]?$/.test(text) ? 0 : DURATION.parse(text)),
  expected: "a duration, such as 0s, 12h or 7d",
};
