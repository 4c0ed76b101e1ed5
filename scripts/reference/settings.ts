// Writes docs/reference/settings.md from the schemas that validate the settings.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import {
  breakerSchema,
  budgetSchema,
  checkSchema,
  classSchema,
  projectSchema,
  recoverySchema,
  tuningSchema,
} from "../../src/config/schema.ts";
import { code, linkTo, page, table } from "./markdown.ts";

/** The part of JSON Schema that zod writes for Belay's settings. */
export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  enum?: string[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | false;
  required?: string[];
}

/** A map of keys, with a heading and a table of its own. */
interface Section {
  heading: string;
  introduction: string;
  schema: Schema;
}

const INTRODUCTION = `Belay reads two files in the project, and both are optional: ${linkTo("belay.yaml", "`belay.yaml`")}, and the
${linkTo("Budget keys", "budget file")} \`.claude/agent-budget.yaml\`. \`belay init\` writes both, and \`schema/\` has a JSON Schema for each.
An unknown key is an error that names the file, the line and the nearest valid key.

- Write a duration as \`90s\`, \`45m\` or \`1h30m\`. A bare number means seconds.
- Write a whole number as \`200000\`, \`200,000\` or \`200k\`, and a size as \`500MB\` or \`2GB\`.
- In a heading, \`NAME\` stands for a name that you choose, and \`[]\` for each item of a list.`;

/** Sets of keys that appear in several places. A set comes before the smaller sets that it includes. */
const SHARED: Section[] = [
  {
    heading: "Budget keys",
    introduction:
      "These are the keys of `.claude/agent-budget.yaml`, and of the `budget` of a lane or a role. A flag overrides the lane's budget, which overrides the role's, which overrides the file.",
    schema: jsonSchemaOf(budgetSchema),
  },
  {
    heading: "Check keys",
    introduction:
      "A check is a command whose success is evidence. `npm test` is short for `{ run: npm test }`. A recovery key or a breaker key that a check leaves out comes from the project's `breakers`.",
    schema: jsonSchemaOf(checkSchema),
  },
  {
    heading: "Recovery keys",
    introduction: "These say what follows a failure of a job, a check or a script.",
    schema: jsonSchemaOf(recoverySchema),
  },
  {
    heading: "Lane breaker keys",
    introduction: "Each lane has three breakers that you can tune: `infra`, `evidence` and `signature`.",
    schema: jsonSchemaOf(tuningSchema),
  },
  {
    heading: "Breaker keys",
    introduction: "A breaker counts failures. While it is open, the work that keeps failing is not tried.",
    schema: jsonSchemaOf(breakerSchema),
  },
  {
    heading: "Failure class keys",
    introduction: "Each class under `failures` takes these keys.",
    schema: jsonSchemaOf(classSchema),
  },
];

export function settingsPage(): string {
  const project = { heading: "belay.yaml", introduction: "", schema: jsonSchemaOf(projectSchema) };
  return page("Settings", "src/config/", [
    INTRODUCTION,
    ...blocksOf(project, ""),
    ...SHARED.flatMap((section) => blocksOf(section, "")),
  ]);
}

export function jsonSchemaOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { io: "input" }) as Schema;
}

/** The schema without the `null` that every optional key also accepts. */
export function withoutNull(schema: Schema): Schema {
  const forms = schema.anyOf?.filter((form) => form.type !== "null");
  if (!forms) return schema;
  return forms.length === 1 && forms[0] ? withoutNull(forms[0]) : { ...schema, anyOf: forms };
}

/** The blocks for a section, followed by those for the maps inside it. `prefix` is the path to its keys. */
function blocksOf(section: Section, prefix: string): string[] {
  const { heading, introduction, schema } = section;
  const included = SHARED.find((shared) => shared !== section && includes(schema, shared.schema));
  const ownKeys = Object.entries(schema.properties ?? {}).filter(([key]) => !included?.schema.properties?.[key]);
  const nested: Section[] = [];
  const rows = ownKeys.map(([key, value]) => {
    const description = value.description ?? "";
    const type = typeOf(value, prefix + key, (path, map) => {
      const shared = SHARED.find((each) => isDeepStrictEqual(each.schema.properties, map.properties));
      if (shared) return linkToShared(shared);
      nested.push({ heading: path, introduction: description, schema: map });
      return linkTo(path, "keys");
    });
    return [code(key), type, schema.required?.includes(key) ? `${description} Required.` : description];
  });
  return [
    prefix ? `### ${code(heading)}` : `## ${heading}`,
    introduction,
    table(["Key", "Value", "Meaning"], rows),
    included ? `The ${linkToShared(included)} can be set here too.` : "",
    ...nested.flatMap((inner) => blocksOf(inner, `${inner.heading}.`)),
  ];
}

/** Whether a map has every key of `part`, with the same meaning. */
function includes(whole: Schema, part: Schema): boolean {
  return Object.entries(part.properties ?? {}).every(([key, value]) =>
    isDeepStrictEqual(whole.properties?.[key], value),
  );
}

function linkToShared({ heading }: Section): string {
  return linkTo(heading, heading.toLowerCase());
}

/** Says in words which values a key takes. `linkToMap` gives the link for a value that has keys of its own. */
function typeOf(nullable: Schema, path: string, linkToMap: (path: string, map: Schema) => string): string {
  const schema = withoutNull(nullable);
  if (schema.properties) return `a map of ${linkToMap(path, schema)}`;
  if (schema.additionalProperties)
    return `for each name, ${typeOf(schema.additionalProperties, `${path}.NAME`, linkToMap)}`;
  if (schema.items) {
    const list = schema.title ?? "a list";
    const item = typeOf(schema.items, `${path}[]`, linkToMap);
    return item === "text" ? list : `${list}, each ${item}`;
  }
  if (schema.enum) return `one of ${schema.enum.map(code).join(", ")}`;
  // The introduction gives the examples once.
  if (schema.title) return schema.title.replace(/, such as .*/, "");
  const types = (schema.anyOf ?? [schema]).flatMap((form) => form.type ?? []);
  if (types.includes("string")) return "text";
  if (schema.anyOf) return schema.anyOf.map((form) => typeOf(form, path, linkToMap)).join(", or ");
  if (types.includes("boolean")) return "`true` or `false`";
  throw new Error(`The reference cannot describe the type of ${path}: ${JSON.stringify(schema)}`);
}
