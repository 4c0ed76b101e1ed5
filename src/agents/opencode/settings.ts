import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { type ParseError, parse } from "jsonc-parser";
import { withoutByteOrderMark } from "../../core/decode.ts";
import { BelayError } from "../../core/errors.ts";
import { isObject, type JsonObject, parseObject } from "../../core/json.ts";
import type { Env } from "../../core/machine.ts";
import { CONFIG_NAMES, configFolder, managedFolder, pluginFolders, projectFolders } from "./paths.ts";

export interface SettingsFile {
  /** For `OPENCODE_CONFIG_CONTENT`, a name in the folder that its relative paths start from. */
  file: string;
  settings: JsonObject;
}

/** All of the person's settings, weakest first. */
export function ownSettings(cwd: string, env: Env): SettingsFile[] {
  const readsProject = !isOn(env.OPENCODE_DISABLE_PROJECT_CONFIG);
  const folders = pluginFolders(readsProject ? cwd : "/", env).slice(1);
  const files = [
    join(configFolder(env), "config.json"),
    ...filesIn(configFolder(env)),
    ...(env.OPENCODE_CONFIG ? [resolve(cwd, env.OPENCODE_CONFIG)] : []),
    ...(readsProject ? projectFolders(cwd).toReversed().flatMap(filesIn) : []),
    ...folders.flatMap(filesIn),
  ];
  return [...readFiles(files), { file: join(cwd, "OPENCODE_CONFIG_CONTENT"), settings: inlineSettings(env) }];
}

export function inlineSettings(env: Env): JsonObject {
  return parseSettings(env.OPENCODE_CONFIG_CONTENT ?? "", "OPENCODE_CONFIG_CONTENT");
}

export function managedSettings(env: Env): SettingsFile[] {
  return readFiles(filesIn(managedFolder(env)));
}

/** The value of a key in the strongest of the files that sets it. */
export function settingIn(files: readonly SettingsFile[], key: string): unknown {
  return files.findLast(({ settings }) => settings[key] !== undefined)?.settings[key];
}

/** For the files that the CLI writes itself, and that it does without if they are broken. */
export function readState(file: string): JsonObject {
  return (existsSync(file) && parseObject(readFileSync(file, "utf8"))) || {};
}

export function isOn(variable: string | undefined): boolean {
  return /^(1|true)$/i.test(variable ?? "");
}

function filesIn(folder: string): string[] {
  return CONFIG_NAMES.map((name) => join(folder, name));
}

function readFiles(files: readonly string[]): SettingsFile[] {
  return files.filter(existsSync).map((file) => ({ file, settings: parseSettings(readFileSync(file, "utf8"), file) }));
}

/** Throws `bad_config`, because going on without these settings could drop the person's limits on providers. */
function parseSettings(text: string, source: string): JsonObject {
  // The CLI fills these in before it parses, so one may stand where JSON has a number.
  const quoted = withoutByteOrderMark(text).replace(/("\s*:\s*)(\{(?:env|file):[^}"]+\})/g, '$1"$2"');
  const errors: ParseError[] = [];
  const settings: unknown = parse(quoted.trim() || "{}", errors, { allowTrailingComma: true });
  if (errors.length === 0 && isObject(settings)) return settings;
  throw new BelayError("bad_config", `${source} is not a JSON object. Fix it or remove it.`);
}
