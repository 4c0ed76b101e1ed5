// A module of its own, so that the parser is loaded only on demand. Imported dynamically, the parser itself would have
// no named exports in the library's bundle.
import { parseDocument } from "yaml";

export function projectNameIn(text: string): string | null {
  const name = parseDocument(text).get("project");
  return typeof name === "string" || typeof name === "number" ? String(name) : null;
}
