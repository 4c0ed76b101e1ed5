import { outputOf } from "./output.ts";
import { CmdletArgs, cmdletNamed } from "./powershell-args.ts";
import type { Scope } from "./scope.ts";
import { isSecretFile } from "./secret-files.ts";
import { FOREIGN, SECRET, UNKNOWN } from "./text.ts";
import { fromWindowsPath } from "./windows-paths.ts";

/** What a command of PowerShell gives back, as far as its words tell. A list of files is given as globs that cover it. */
export function outputOfCmdlet([given = "", ...words]: readonly string[], piped: string | null, scope: Scope): string {
  const args = new CmdletArgs(words, piped);
  const isSecret = (path: string): boolean => isSecretFile(fromWindowsPath(path, scope));
  switch (cmdletNamed(given)) {
    case "write-output":
      return args.positional.join("\n");
    case "get-location":
      return scope.cwd;
    case "get-item":
    case "resolve-path":
    case "convert-path":
      return args.paths.join("\n");
    case "join-path":
    case "[io.path]::combine":
      return [...args.values("path"), ...args.positional, ...args.values("childpath")].join("/");
    case "get-childitem":
      return childrenOf(args).join("\n");
    case "where-object":
    case "sort-object":
    case "select-object":
    case "out-string":
      return piped ?? UNKNOWN;
    case "get-content":
    case "[io.file]::readalltext":
    case "[io.file]::readallbytes":
      return args.paths.some(isSecret) ? SECRET : UNKNOWN;
    case "invoke-webrequest":
    case "invoke-restmethod":
    case ".downloadstring":
    case "[convert]::frombase64string":
      return FOREIGN;
    default: {
      const carried = [FOREIGN, SECRET].find((marker) => words.some((word) => word.includes(marker)));
      return carried ?? outputOf([given, ...words], piped, scope).trimEnd();
    }
  }
}

function childrenOf(args: CmdletArgs): string[] {
  const folders = args.values("path", "literalpath");
  const [first = ".", second] = [...folders, ...args.positional];
  const names = [...args.values("filter", "include"), ...(second === undefined ? [] : [second])];
  const depth = args.has("recurse") ? "**/" : "";
  const [, folder = first, glob] = /^(?:(.*)[\\/])?([^\\/*]*\*[^\\/]*)$/.exec(first.slice(0, 4096)) ?? [];
  // A glob in the last place selects among the children of its folder.
  if (glob !== undefined) return [`${folder === first ? "." : folder}/${depth}${glob}`];
  return (names.length > 0 ? names : ["*"]).map((name) => `${first}/${depth}${name}`);
}
