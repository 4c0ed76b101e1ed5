import { isRule, linesOf, type Screen } from "../screen.ts";

/** The input's edges, in a terminal with true colour. */
const PADDING = /^[▄▀]+$/;
const INPUT = /^ [>*!]( |$)/;
/** The placeholder is grey, not dim, but it starts two columns later than typed text does. */
const EMPTY = /^ [>*] {3}Type your message or @path\/to\/file$/;
/** Indented by one column, where the lines of an answer have two. */
const SPINNER = /^ ([⠀-⣿] |[^\s>].*\(esc to cancel, )/;
const STATUS_LINES = 3;

/** From the top: the status, a rule, the approval mode, the input and an indented footer. */
export function readScreen(text: string): Screen {
  const lines = linesOf(text).filter((line) => !PADDING.test(line.text));
  // With no colours, the input has rules of its own.
  const parts = lines.filter((line) => !isRule(line));
  const at = parts.findLastIndex((line) => INPUT.test(line.text));
  const [mode, prompt] = [parts[at - 1], parts[at]];
  if (!mode || !prompt) return "dialog";

  // An earlier prompt in the conversation looks like the input, but has no rule above it.
  const rule = lines[lines.indexOf(mode) - 1];
  if (!rule || !isRule(rule) || parts.slice(at).some((line) => /^(\S| [╭│])/.test(line.text))) return "dialog";

  const status = parts.slice(0, at - 1).slice(-STATUS_LINES);
  if (status.some((line) => SPINNER.test(line.text))) return "busy";
  return EMPTY.test(prompt.text) ? "idle" : "draft";
}
