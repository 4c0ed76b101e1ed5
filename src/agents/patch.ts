// The format of `apply_patch`, which OpenAI's models write in more than one CLI.

const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/s;

/** A header may have any white space around it. */
export function pathsOfPatch(text: string): string[] {
  const trim = (line: string): string => line.replaceAll("\u0085", " ").trim();
  const paths = text.split("\n").flatMap((line) => PATCH_HEADER.exec(trim(line))?.[1] ?? []);
  return [...new Set(paths.map(trim))];
}
