import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type JsonObject, parseObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";

export function userFolder(env: Env): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), ".claude");
}

/** Holds the person's MCP servers, and some kinds of login. */
export function stateFile(env: Env): string {
  return join(env.CLAUDE_CONFIG_DIR || env.HOME || homedir(), ".claude.json");
}

/** Weakest first. */
export function settingsFiles(workspace: string, env: Env): string[] {
  return [
    join(userFolder(env), "settings.json"),
    join(workspace, ".claude/settings.json"),
    join(workspace, ".claude/settings.local.json"),
  ];
}

export function settingsIn(file: string): JsonObject {
  try {
    return parseObject(readFileSync(file, "utf8")) ?? {};
  } catch {
    // The CLI goes on without a file that it cannot read, too.
    return {};
  }
}

/** Holds the transcripts of the sessions that were started in a folder. */
export function projectFolder(workspace: string, env: Env): string {
  return join(userFolder(env), "projects", workspace.replace(/[^A-Za-z0-9]/g, "-"));
}

export function notesFolder(workspace: string, env: Env): string {
  return join(projectFolder(workspace, env), "memory");
}

export function subagentFolder(transcript: string): string {
  return join(transcript.replace(/\.jsonl$/, ""), "subagents");
}
