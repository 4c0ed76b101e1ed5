import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import type { Route } from "./route.ts";
import * as shapes from "./shapes.ts";

type Described = Omit<Route, "handle" | "right"> & Partial<Pick<Route, "right">>;

const OPEN: readonly Described[] = [
  {
    method: "get",
    path: "/health",
    summary: "Whether the server can reach its store",
    gives: z.object({ ok: z.literal(true) }),
  },
  { method: "post", path: "/api/session", summary: "Sign a browser in", body: shapes.signIn, gives: shapes.signedIn },
];

const PROJECT = {
  name: "project",
  in: "query",
  description: "On a server of all projects, the one project that the request is about.",
  schema: { type: "string" },
};

export function openApi(routes: readonly Route[]): object {
  const schemas = {};
  function schemaOf(shape: z.ZodType, io: "input" | "output"): z.core.JSONSchema.JSONSchema {
    const text = JSON.stringify(z.toJSONSchema(shape, { io, unrepresentable: "any", override: allowMoreFields(io) }));
    const { $schema: _, $defs, ...schema } = JSON.parse(text.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(schemas, $defs);
    return schema;
  }
  const json = (shape: z.ZodType, io: "input" | "output"): object => ({
    "application/json": { schema: schemaOf(shape, io) },
  });

  const paths: Record<string, object> = {};
  for (const { method, path, summary, right, query, body, gives } of [...OPEN, ...routes]) {
    const inQuery = Object.entries((query && schemaOf(query, "input").properties) ?? {});
    paths[path] = {
      ...paths[path],
      [method]: {
        operationId: `${method}_${path.match(/(?!api\b)\b[a-z]+/g)?.join("_")}`,
        summary,
        security: right ? [{ bearer: [right] }] : [],
        parameters: [
          ...(path.includes("{id}") ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }] : []),
          ...(right ? [PROJECT] : []),
          ...inQuery.map(([name, schema]) => ({ name, in: "query", schema })),
        ],
        requestBody: body && { required: true, content: json(body, "input") },
        responses: {
          200: { description: "Done.", content: typeof gives === "string" ? { [gives]: {} } : json(gives, "output") },
          default: { description: "Refused, or failed.", content: json(shapes.failure, "output") },
        },
      },
    };
  }
  const description =
    "A credential from `belay approvers add`. An approver may do all that a submitter may, and a submitter all that a viewer may.";
  return {
    openapi: "3.1.0",
    info: { title: "Belay", version: manifest.version },
    paths,
    components: { schemas, securitySchemes: { bearer: { type: "http", scheme: "bearer", description } } },
  };
}

/** A later release may add fields to a response, and a generated client must accept them. */
function allowMoreFields(io: "input" | "output"): (context: { jsonSchema: z.core.JSONSchema.BaseSchema }) => void {
  return ({ jsonSchema }) => {
    if (io === "output") delete jsonSchema.additionalProperties;
  };
}
