// Says in plain words why a request does not have its shape. A person may see this, as for an address typed by hand.
import type { z } from "zod";
import { BelayError } from "../core/errors.ts";
import { clip, formatCount } from "../core/text.ts";

const TYPES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
};

export function parsed<T>(shape: z.ZodType<T>, value: unknown): T {
  const { data, error } = shape.safeParse(value, { error: problemOf });
  if (!error) return data;
  const sentences = error.issues.map(
    ({ path, message }) => `${path.length > 0 ? `\`${path.join(".")}\`` : "The request"} ${message}.`,
  );
  throw new BelayError("bad_input", clip(sentences.join(" "), 1000));
}

/** It completes a sentence that names the field. */
function problemOf(issue: z.core.$ZodRawIssue): string {
  const unit = issue.origin === "string" ? " characters" : issue.origin === "array" ? " items" : "";
  const verb = unit ? "have" : "be";
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "is missing" : `must be ${TYPES[issue.expected] ?? "an object"}`;
    case "too_big":
      return `must ${verb} at most ${formatCount(Number(issue.maximum))}${unit}`;
    case "too_small":
      return unit ? "must not be empty" : `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}`;
    case "unrecognized_keys":
      return `has the unknown field \`${clip(issue.keys[0] ?? "", 100)}\`. /api/openapi.json lists its fields`;
    default:
      return "must be a value that this server gave";
  }
}
