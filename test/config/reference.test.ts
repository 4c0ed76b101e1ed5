import type { Command } from "commander";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { commandsPage } from "../../scripts/reference/commands.ts";
import { UPDATE_COMMAND } from "../../scripts/reference/markdown.ts";
import { jsonSchemaOf, type Schema, settingsPage, withoutNull } from "../../scripts/reference/settings.ts";
import { AGENTS } from "../../src/agents/index.ts";
import { buildProgram } from "../../src/cli/program.ts";
import { loadConfig } from "../../src/config/load.ts";
import { policyFor } from "../../src/config/policy.ts";
import { projectSchema } from "../../src/config/schema.ts";
import { FAILURE_CLASSES } from "../../src/core/failures/classes.ts";
import { policyOfClass } from "../../src/core/recovery.ts";

type Path = (string | number)[];

describe.each([
  { name: "commands", generate: commandsPage },
  { name: "settings", generate: settingsPage },
])("docs/reference/$name.md", ({ name, generate }) => {
  it(`is current (if not, run: ${UPDATE_COMMAND})`, async () => {
    await expect(generate()).toMatchFileSnapshot(`../../docs/reference/${name}.md`);
  });
});

describe("the help", () => {
  const everyCommand = (command: Command): Command[] => [command, ...command.commands.flatMap(everyCommand)];

  it("lists the everyday commands first, and those that only programs call last", () => {
    const help = buildProgram(null).helpInformation();
    const names = [...help.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
    expect({ first: names.slice(0, 3), last: names.slice(-2) }).toEqual({
      first: ["run", "submit", "status"],
      last: ["hook", "job"],
    });
    expect(help).not.toContain("Commands:");
  });

  it("describes every argument and option", () => {
    for (const command of everyCommand(buildProgram(null))) {
      const undescribed = [...command.registeredArguments, ...command.options].filter((each) => !each.description);
      expect(
        undescribed.map((each) => each.name()),
        command.name(),
      ).toEqual([]);
    }
  });
});

describe("the descriptions of settings", () => {
  /** Every key of belay.yaml, with `own` wherever the user chooses a name. A lane's `budget` covers the budget file. */
  function keysIn(nullable: Schema, path: Path): { path: Path; description: string | undefined }[] {
    const { items, additionalProperties, properties = {} } = withoutNull(nullable);
    if (items) return keysIn(items, [...path, 0]);
    if (additionalProperties) return keysIn(additionalProperties, [...path, "own"]);
    return Object.entries(properties).flatMap(([key, value]) => [
      { path: [...path, key], description: value.description },
      ...keysIn(value, [...path, key]),
    ]);
  }

  /** What governs a job under a small belay.yaml, in which the key at `path` has this value. */
  function policyWith(path: Path, value: unknown): unknown {
    const settings = {
      checks: [{ run: "true" }],
      roles: { own: { write: true } },
      notify: [{ command: ["true"] }],
      lanes: { own: { agent: "command", command: ["true"] } },
    };
    if (path[0] === "lanes" && path[2] === "checks") Object.assign(settings.lanes.own, { checks: [{ run: "true" }] });
    if (path[0] === "review") Object.assign(settings, { review: { lane: "own" } });
    let map = settings;
    for (const key of path.slice(0, -1)) {
      map[key] ??= {};
      map = map[key];
    }
    map[path.at(-1)] = value;
    const read = (file: string) => ({ file, text: file === "belay.yaml" ? JSON.stringify(settings) : "" });
    const config = loadConfig("/project", AGENTS, process.env, { ref: null, read });
    const policy = policyFor(config, { target: { lane: "own" }, role: "own", limits: {} });
    return { ...policy, classes: FAILURE_CLASSES.map((name) => policyOfClass(name, policy.classes)) };
  }

  const keys = keysIn(jsonSchemaOf(projectSchema), []);

  it("cover every key", () => {
    expect(keys.filter(({ description }) => !description)).toEqual([]);
  });

  it("state the defaults that the code uses", () => {
    const stated = keys.flatMap(({ path, description = "" }) => {
      const text = /Default: `(.+?)`/.exec(description)?.[1];
      return text === undefined ? [] : [{ path, value: parse(text) }];
    });
    expect(stated.length).toBeGreaterThan(50);
    for (const { path, value } of stated)
      expect(policyWith(path, value), path.join(".")).toEqual(policyWith(path, null));
  });
});
