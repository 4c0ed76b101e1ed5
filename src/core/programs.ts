import { posix } from "node:path";

export function isShell(name: string): boolean {
  return /^-?((ba|z|k|c|tc|da|fi|a|mk|xon|pw)?sh|nu|elvish)$/.test(name);
}

/** The name that a person would give to a process with this command line: for an interpreter, that of its script. */
export function programOf([first = "", ...args]: readonly string[]): string {
  const name = posix.basename(first);
  const interprets = isShell(name) || /^(node(js)?|bun|deno|python[\d.]*|ruby|perl)$/.test(name);
  // After `-c` or `-e` comes code, not a script.
  const script = interprets ? args.find((arg) => /^([^-]|-\w*[ce]$)/.test(arg)) : undefined;
  return script && !script.startsWith("-") ? posix.basename(script) : name;
}

/** With or without a script's ending. */
export function runsProgram(argv: readonly string[], program: string): boolean {
  const bare = (name: string): string => posix.basename(name).replace(/\.([cm]?js|py|rb|sh|exe)$/, "");
  return bare(programOf(argv)) === bare(program) && !isShell(programOf(argv));
}
