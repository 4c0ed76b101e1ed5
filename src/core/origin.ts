import { parseObject, stringOf } from "./json.ts";

/** The file that marks a repository as a job's own, from the top of its checkout. */
export const ORIGIN_FILE = ".git/belay-origin.json";

/** Where a job's repository came from. */
export interface Origin {
  project: string;
  /** The top of the person's checkout. */
  checkout: string;
  gitFolder: string;
}

export function parseOrigin(text: string | null): Origin | null {
  const fields = parseObject(text ?? "");
  const [project, checkout, gitFolder] = [fields?.project, fields?.checkout, fields?.gitFolder].map(stringOf);
  return project && checkout && gitFolder ? { project, checkout, gitFolder } : null;
}
