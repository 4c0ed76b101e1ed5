import { z } from "zod";
import { isHostPattern } from "../core/sandbox/addresses.ts";
import { SANDBOX_MODES, type SandboxSettings } from "../core/sandbox/settings.ts";
import { name, oneOf, oneOrMore, path, requiredQuantity, withShortForm, word } from "./fields.ts";
import { countFrom } from "./quantities.ts";

const place = path
  .transform((text) =>
    text
      .trim()
      .replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~")
      .replace(/(?<=.)\/\*\*$/, ""),
  )
  .refine((text) => !/[*?]/.test(text), "must be a file or a folder, with no `*`. A `path` rule takes globs");

const host = word
  .transform((text) =>
    text
      .trim()
      .toLowerCase()
      .replace(/^https?:\/\/([^/]+)\/?$/, "$1"),
  )
  .refine(isHostPattern, "must be a host, such as api.example.com or *.example.com. For all hosts, set `network: open`")
  .refine(
    (text) => !/^(localhost|127\.0\.0\.1|\[::1\])(:|$)/.test(text),
    "is this machine. List its port under `ports`",
  );

const variable = name.refine((text) => /^[\w*]+$/.test(text), "must be a variable's name, such as NPM_TOKEN or AWS_*");
const port = requiredQuantity(countFrom(1, 65_535), "A port.");

export const sandboxSchema = withShortForm(
  ["string", "boolean"],
  (mode) => ({ mode }),
  z.strictObject({
    mode: oneOf(SANDBOX_MODES).describe(
      "`auto` uses the sandbox where the machine supports it, and `require` refuses a job that cannot have it. Without bubblewrap, `agent` switches on the agent CLI's own. `off` uses none. `sandbox: MODE` is short for this. Default: `auto`.",
    ),
    write: oneOrMore(place).describe("More files and folders that jobs may write, such as `~/data`. By default, none."),
    read: oneOrMore(place).describe(
      "Hidden files and folders that jobs may read, such as `~/.npmrc`. By default, none.",
    ),
    hide: oneOrMore(place).describe("More files and folders to hide. By default, none."),
    env: oneOrMore(variable).describe(
      "Secret-looking variables to pass on. Globs such as `AWS_*` work. By default, only the agent's own.",
    ),
    hosts: oneOrMore(host).describe("More hosts that jobs may reach, such as `*.example.com`. By default, none."),
    ports: withShortForm(
      ["number"],
      (value) => [value],
      z.array(port, "must be a port, or a list").meta({ title: "one value or a list" }),
    )
      .nullish()
      .describe("More ports of this machine that jobs may reach. By default, none."),
    network: oneOf(["listed", "open"]).describe(
      "`open` gives jobs this machine's whole network. By default `listed`, except on a `command` lane that lists no hosts or ports of its own.",
    ),
  }),
).nullish();

export type SandboxGiven = z.output<typeof sandboxSchema>;

/**
 * A lane's lists are added to the project's. Belay cannot know what a `command` lane needs, so that keeps its variables
 * and its network until it narrows them itself. A plain program keeps its files too.
 */
export function sandboxOf(
  given: { project: SandboxGiven; lane: SandboxGiven },
  { agent, hooks }: { agent: string; hooks: boolean },
  resolve: (path: string) => string,
): SandboxSettings {
  const [project, lane] = [given.project ?? {}, given.lane ?? {}];
  const isKnownAgent = agent !== "command";
  const narrowsNetwork = isKnownAgent || lane.hosts || lane.ports;
  const network = lane.network ?? (narrowsNetwork ? (project.network ?? "listed") : "open");
  const holdsFiles = hooks || lane.write || lane.read || lane.hide || lane.env || network === "listed";
  const paths = (key: "write" | "read" | "hide"): string[] =>
    [...(project[key] ?? []), ...(lane[key] ?? [])].map(resolve);
  return {
    mode: lane.mode ?? project.mode ?? "auto",
    files: holdsFiles ? { write: paths("write"), read: paths("read"), hide: paths("hide") } : null,
    env: isKnownAgent || lane.env ? [...(project.env ?? []), ...(lane.env ?? [])] : null,
    network:
      network === "open"
        ? null
        : {
            hosts: [...(project.hosts ?? []), ...(lane.hosts ?? [])],
            ports: [...(project.ports ?? []), ...(lane.ports ?? [])],
          },
  };
}
