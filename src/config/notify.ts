import { z } from "zod";
import type { BelayError } from "../core/errors.ts";
import { addressProblem, NOTIFY_KINDS, type Receiver, type Target, variablesOf } from "../core/notify/receivers.ts";
import { REFERENCE_EXAMPLE as EXAMPLE, REFERENCE } from "../core/references.ts";
import { oneOrMore, word, words } from "./fields.ts";
import type { YamlFile } from "./yaml-file.ts";

const TYPES = ["webhook", "slack", "ntfy", "command"] as const;
const DEFAULT_KINDS = ["approval", "handoff", "trip", "ready"] as const;

const reference = word
  .refine(
    (text) => text.match(REFERENCE)?.[0] === text,
    `must be written ${EXAMPLE}, with its value in the environment, since agents can read this file`,
  )
  .nullish();

const VARIABLE = `\`${EXAMPLE}\``;
const MAY_HOLD_VARIABLE = `It may contain an environment variable, written ${VARIABLE}.`;

export const receiverSchema = z.strictObject({
  webhook: word.nullish().describe(`A URL that receives each notification as signed JSON. ${MAY_HOLD_VARIABLE}`),
  slack: word.nullish().describe(`The URL of a Slack incoming webhook. ${MAY_HOLD_VARIABLE}`),
  ntfy: word.nullish().describe(`The URL of an ntfy topic. ${MAY_HOLD_VARIABLE}`),
  command: words
    .min(1, "must name a program")
    .nullish()
    .describe("A program and its arguments. It receives each notification as JSON on stdin."),
  secret: reference.describe(
    `The signing secret, which a \`webhook\` must have. It must be an environment variable, written ${VARIABLE}.`,
  ),
  token: reference.describe(`An access token for \`ntfy\`. It must be an environment variable, written ${VARIABLE}.`),
  on: oneOrMore(z.enum(NOTIFY_KINDS, `must be one of: ${NOTIFY_KINDS.join(", ")}`)).describe(
    `The events that this receiver is told about. A \`trip\` is a breaker opening, and \`ready\` says that branches wait to be landed. Default: \`[${DEFAULT_KINDS.join(", ")}]\`.`,
  ),
});

type ReceiverSettings = z.output<typeof receiverSchema>;
type Fault = (key: string, problem: string) => BelayError;

interface ReceiverFile {
  file: YamlFile<{ notify?: ReceiverSettings[] | null | undefined }>;
  /** Where its commands run. */
  folder: string;
}

/** A receiver that an earlier file has too is left out, so that nobody is told twice. */
export function receiversOf(files: readonly ReceiverFile[]): Receiver[] {
  const receivers: Receiver[] = [];
  for (const { file, folder } of files) {
    const earlier = receivers.map(({ target }) => JSON.stringify(target));
    for (const [index, settings] of (file.settings.notify ?? []).entries()) {
      const fault: Fault = (key, problem) => file.errorAt(["notify", index, key], `\`notify.${index}\`: ${problem}.`);
      const target = targetOf(settings, folder, fault);
      if (!earlier.includes(JSON.stringify(target))) receivers.push({ target, on: settings.on ?? DEFAULT_KINDS });
    }
  }
  const withheld = receivers.flatMap(({ target }) => variablesOf(target));
  return receivers.map(({ target, on }) => ({
    target: target.type === "command" ? { ...target, withheld } : target,
    on,
  }));
}

function targetOf(settings: ReceiverSettings, root: string, fault: Fault): Target {
  const { secret, token = null, command } = settings;
  const [type, second] = TYPES.filter((each) => settings[each]);
  if (!type) throw fault("", `give one of: ${TYPES.join(", ")}`);
  if (second) throw fault(second, `\`${type}\` and \`${second}\` are two receivers. Start each with its own \`-\``);
  if (secret && type !== "webhook") throw fault("secret", "only a webhook takes a `secret`. Remove it");
  if (token && type !== "ntfy") throw fault("token", "only ntfy takes a `token`. Remove it");
  if (type === "command") return { type, argv: command ?? [], cwd: root, withheld: [] };

  const url = settings[type] ?? "";
  const problem = templateProblem(type, url);
  if (problem) throw fault(type, `\`${type}\` ${problem}`);
  if (type === "slack") return { type, url };
  if (type === "ntfy") return { type, url, token };
  if (!secret) throw fault(type, `a webhook is signed. Add \`secret: ${EXAMPLE}\``);
  return { type, url, secret };
}

/** As much as can be told before the variables are known. */
function templateProblem(type: Target["type"], url: string): string | null {
  if (/\$[{A-Za-z_]/.test(url.replace(REFERENCE, ""))) return `must write a variable as ${EXAMPLE}`;
  if (url.search(REFERENCE) === 0) return null;
  // A digit can stand for any part of an address, a port included.
  const problem = addressProblem(type, url.replace(REFERENCE, "1"));
  return problem && `${problem}, or be ${EXAMPLE}`;
}
