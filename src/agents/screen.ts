import { stripVTControlCharacters } from "node:util";

/** Only `idle` is safe to type into. `dialog` also stands for a screen that its reader does not recognise. */
export type Screen = "idle" | "busy" | "draft" | "dialog";

export interface Line {
  raw: string;
  text: string;
  /** The part of `text` that is drawn dim, as placeholders and hints are. */
  dim: string;
  /** The rest of `text`. */
  solid: string;
}

const LINES_OF_A_QUESTION = 8;
const QUESTIONS = [
  /[([]\s*y(es)?\s*[/|,]\s*no?\b/i,
  /\(y\)es|\[y\]es/i,
  /\b(do you want|do you trust|would you like|are you sure)\b/i,
  /\b(allow|approve|proceed|continue|confirm|overwrite)\b.*\?/i,
  /\b(press|hit) (enter|return|any key)\b|\benter to (confirm|continue|select)\b|\buse (the )?arrow keys\b/i,
  /\b(password|passphrase)\b.*:$/i,
  /^[│ ]*[❯›>▶▸→●◉*] *\d+[.)] /,
];
const SELECTED = /^([│ ]*)[❯›>▶▸→●◉] \S/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: tmux marks styles with escape codes
const STYLE = /\x1b\[([\d;:]*)m/;

/** For an agent whose interface is unknown. It cannot tell work or a draft from an empty prompt. */
export function readAnyScreen(text: string): "idle" | "dialog" {
  const last = linesOf(text)
    .map((line) => line.text)
    .slice(-LINES_OF_A_QUESTION);
  const asks = last.some((line) => QUESTIONS.some((question) => question.test(line)));
  return asks || hasMenu(last) ? "dialog" : "idle";
}

/** A marked line that lines up with an unmarked neighbour. A mark alone is more likely a prompt. */
function hasMenu(lines: string[]): boolean {
  return lines.some((line, at) => {
    const margin = SELECTED.exec(line)?.[1];
    if (margin === undefined) return false;
    const unselected = new RegExp(`^${margin}[ ○◯] \\S`);
    return [lines[at - 1], lines[at + 1]].some((neighbour) => unselected.test(neighbour ?? ""));
  });
}

/** The non-blank lines of `tmux capture-pane -p -e`, in which a style lasts across lines until it is changed. */
export function linesOf(capture: string): Line[] {
  let isDim = false;
  const lines = capture.split("\n").map((raw) => {
    const line = { raw, text: "", dim: "", solid: "" };
    for (const [at, part] of raw.split(STYLE).entries()) {
      if (at % 2 === 1) isDim = dimAfter(part, isDim);
      else {
        const words = stripVTControlCharacters(part);
        line.text += words;
        line[isDim ? "dim" : "solid"] += words;
      }
    }
    return { ...line, text: line.text.trimEnd() };
  });
  return lines.filter(({ text }) => text !== "");
}

function dimAfter(style: string, wasDim: boolean): boolean {
  // A colour's arguments look like attributes.
  const attributes = style.replace(/\b[345]8;(5;\d+|2;\d+;\d+;\d+)/g, "colour").split(";");
  const last = attributes.findLast((each) => ["", "0", "2", "22"].includes(each));
  return last === undefined ? wasDim : last === "2";
}

/** A conversation's own rules are indented. */
export function isRule({ text }: Line): boolean {
  return text.startsWith("─") && text.endsWith("─");
}
