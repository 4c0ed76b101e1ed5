import { runBriefly } from "../../host/processes/run.ts";
import type { Sandbox } from "./sandbox.ts";

const TIMEOUT_MS = 20_000;

/** The variables that the sandbox hides and that the project's files, or these other texts, mention. */
export async function mentionedVariables(
  sandbox: Sandbox,
  workspace: string,
  texts: readonly string[],
): Promise<string[]> {
  const names = sandbox.hiddenVariables();
  if (names.length === 0) return [];
  const search = [
    "grep",
    "--no-index",
    "--exclude-standard",
    "-I",
    "-h",
    "-o",
    "-w",
    "-F",
    "--no-color",
    "--no-line-number",
    "--no-column",
  ];
  const argv = [
    ...((await sandbox.words(workspace)) ?? []),
    "git",
    ...search,
    ...names.flatMap((name) => ["-e", name]),
  ];
  const ran = await runBriefly(argv, { env: sandbox.env(), timeoutMs: TIMEOUT_MS });
  const words = new Set([ran?.stdout ?? "", ...texts].flatMap((text) => text.split(/\W+/)));
  return names.filter((name) => words.has(name));
}
