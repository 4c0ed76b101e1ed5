import { isRule, type Line, linesOf, type Screen } from "../screen.ts";

const SPINNER = /^[·✢✳✶✻✽*] \S.*…/;
/** The mark turns grey during a turn, which shows even when the spinner is hidden and the footer is cut off. */
const GREY_MARK = /\[(38;[\d;]+|37|90)m❯/;
const MODE = /(⏸|⏵⏵) .* on\b/;

/** The input lies between the last two rules, and only an indented footer follows. */
export function readScreen(text: string): Screen {
  const lines = linesOf(text);
  const bottom = lines.findLastIndex(isRule);
  const top = lines.findLastIndex((line, at) => at < bottom && isRule(line));
  const [prompt, ...more] = lines.slice(top + 1, bottom);
  if (top < 0 || !prompt || !/^[❯!]/.test(prompt.text) || lines.slice(bottom + 1).some(isAtMargin)) return "dialog";

  const footer = lines.slice(bottom + 1).map((line) => line.text);
  // Enter belongs to something else: a selected footer item, or the list of sessions, whose box starts a new one.
  if (footer.some((line) => /\benter to /i.test(line))) return "dialog";

  // The conversation's entries start with marks of their own and are indented after that, so none can pose as this.
  const status = lines.slice(0, top).findLast(isAtMargin)?.text ?? "";
  if (SPINNER.test(status) || GREY_MARK.test(prompt.raw) || footer.some((line) => line.includes("esc to interrupt")))
    return "busy";
  if (more.length > 0 || !isEmpty(prompt)) return "draft";
  return footer.some((line) => MODE.test(line)) ? "idle" : "dialog";
}

function isAtMargin({ text }: Line): boolean {
  return !text.startsWith("  ");
}

/** A placeholder is dim, except for its first letter, which is under the cursor. Without colours, its wording tells. */
function isEmpty({ text, solid, dim }: Line): boolean {
  return /^❯\sTry "[^"]*"$/.test(text) || (dim.trim() ? /^❯\s*\S?\s*$/ : /^❯\s*$/).test(solid);
}
