import { isRule, linesOf, type Screen } from "../screen.ts";

/** The input's mark has a style to itself. In menus and in the conversation, the style goes on past the mark. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: tmux marks styles with escape codes
const INPUT_MARK = /^(\x1b\[[\d;]*m)*[›!](\x1b|$)/;
/** The dim part of "Working (3s • esc to interrupt)". An answer that quotes those words is not dim. */
const TIMER = /\(\d[\dhms ]* •/;
/** A side conversation has another. */
const PLACEHOLDER = "Ask Codex to do anything";

/** The input is the last line at the margin. It has rules around it only if Codex cannot learn the background colour. */
export function readScreen(text: string): Screen {
  const lines = linesOf(text).filter((line) => !isRule(line));
  const atMargin = lines.filter((line) => !line.text.startsWith(" "));
  const prompt = atMargin.at(-1);
  if (!prompt || !INPUT_MARK.test(prompt.raw)) return "dialog";

  const hints = lines.at(-1)?.text ?? "";
  // While an answer streams, the footer takes over from the timer.
  if (atMargin.some(({ dim }) => TIMER.test(dim)) || /(^|·) +esc to interrupt/.test(hints)) return "busy";
  if (prompt.solid.trim() !== "›" || !prompt.dim.trim()) return "draft";
  return prompt.dim.trim() === PLACEHOLDER && hints.includes("? for shortcuts") ? "idle" : "dialog";
}
