import { z } from "zod";
import type { BelayError } from "../core/errors.ts";
import { addressProblem, NOTIFY_KINDS, type Receiver, type Target, variablesOf } from "../core/notify/receivers.ts";
import { REFERENCE_EXAMPLE as EXAMPLE, REFERENCE } from "../core/references.ts";
import { oneOrMore, word, words } from "./fields.ts";
import type { YamlFile } from "./yaml-file.ts";

const TYPES = ["webhook", "slack", "ntfy", "command"] as const;
const DEFAULT_KINDS = ["approval", "handoff", "trip"] as const;

const reference = word
  .refine(
    (text) => text.match(REFERENCE)?.[0] === text,
    `must be written ${EXAMPLE}, with its value in the environment, since agents can read this file`,
  )
  .nullish();

export const receiverSchema = z.strictObject({
  webhook: word.nullish().describe(`An address that gets signed JSON. It may hold ${EXAMPLE}.`),
  slack: word.nullish().describe(`The address of an incoming webhook. It may hold ${EXAMPLE}.`),
  ntfy: word.nullish().describe(`The address of a topic. It may hold ${EXAMPLE}.`),
  command: words.min(1, "must name a program").nullish().describe("A program that gets JSON on stdin."),
  secret: reference.describe(`For a webhook: the signing secret, as ${EXAMPLE}.`),
  token: reference.describe(`For ntfy: an access token, as ${EXAMPLE}.`),
  on: oneOrMore(z.enum(NOTIFY_KINDS, `must be one of: ${NOTIFY_KINDS.join(", ")}`)).describe(
    `What it is told of. By default: ${DEFAULT_KINDS.join(", ")}.`,
  ),
});

type ReceiverSettings = z.output<typeof receiverSchema>;
type Fault = (key: string, problem: string) => BelayError;

export function receiversOf(
  file: YamlFile<{ notify?: ReceiverSettings[] | null | undefined }>,
  root: string,
): Receiver[] {
  const receivers = (file.settings.notify ?? []).map((settings, index) => {
    const fault: Fault = (key, problem) => file.errorAt(["notify", index, key], `\`notify.${index}\`: ${problem}.`);
    return { target: targetOf(settings, root, fault), on: settings.on ?? DEFAULT_KINDS };
  });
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
