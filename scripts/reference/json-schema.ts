// Makes the JSON Schemas in `schema/`, with which editors check a settings file.
import { z } from "zod";
import { shortForms } from "../../src/config/fields.ts";

export function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, {
    io: "input",
    // Zod shows only the long form of a setting that has two.
    override({ zodSchema, jsonSchema }) {
      const types = shortForms.get(zodSchema);
      if (!types) return;
      const long = { ...jsonSchema };
      for (const key of Object.keys(long)) delete jsonSchema[key];
      jsonSchema.anyOf = [...types.map((type) => ({ type })), long];
    },
  });
}
