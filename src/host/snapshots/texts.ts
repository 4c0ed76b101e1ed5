import type { Version } from "../../core/edits.ts";
import { editsOf, type Span } from "./spans.ts";
import type { Trees } from "./trees.ts";

/** Files of settings and keys are far smaller than this. */
const MAX_TEXT_BYTES = 256 * 1024;

export interface TextEdit {
  path: string;
  before: string;
  after: string;
}

/** Empty for anything but a small file. */
export async function textOf(trees: Trees, version: Version, maxBytes = MAX_TEXT_BYTES): Promise<string> {
  if (version.kind !== "file" || version.unsaved || version.size > maxBytes) return "";
  return (await trees.objects.get(version.hash)).toString();
}

export async function textEdits(
  trees: Trees,
  spans: readonly Span[],
  isWanted: (path: string) => boolean,
): Promise<TextEdit[]> {
  const texts: TextEdit[] = [];
  for (const { path, before, after } of await editsOf(trees, spans)) {
    if (isWanted(path)) texts.push({ path, before: await textOf(trees, before), after: await textOf(trees, after) });
  }
  return texts;
}
