import { z } from "zod";
import { messageOf } from "../core/errors.ts";
import { protectProblem } from "../core/protect.ts";
import type { Quantity } from "./quantities.ts";

// The kinds of value that settings are made of.

export function quantity(kind: Quantity, description: string) {
  return parsed(kind).nullish().describe(description);
}

export function requiredQuantity(kind: Quantity, description: string) {
  return parsed(kind).describe(description);
}

function parsed(kind: Quantity) {
  const message = `must be ${kind.expected}`;
  // The title tells editors and the generated reference what kind of number this is.
  const written = z.union([z.number(), z.string()], message).meta({ title: kind.expected });
  return written.transform((value, context) => {
    const amount = kind.parse(String(value));
    if (amount === null) context.addIssue(`${message}, not ${JSON.stringify(value)}`);
    return amount ?? z.NEVER;
  });
}

export const word = z.union([z.string(), z.number(), z.boolean()], "must be text").transform(String);
export const name = word.refine((text) => /^[^\p{Cc}]{1,200}$/u.test(text), "must be 1 to 200 characters on one line");
export const path = word.refine((text) => /^[^\p{Cc}]{1,4000}$/u.test(text), "must be a path");
export const words = z.array(word, "must be a list, such as [./agent.sh, --fast]");

export const flag = z.boolean("must be true or false").nullish();
export const oneOf = <const Names extends readonly string[]>(names: Names) =>
  z.enum(names, `must be one of: ${names.join(", ")}`).nullish();

export const shellText = word.refine((text) => text.trim() !== "", "must be a command");

type ScalarType = "string" | "number" | "boolean";

/** The types of value that each such setting takes in place of its long form. The published JSON Schema needs them. */
export const shortForms = new WeakMap<z.core.$ZodType, readonly ScalarType[]>();

/** A setting that also takes a single value, which `expand` turns into the long form. */
export function withShortForm<Long extends z.ZodType>(
  types: readonly ScalarType[],
  expand: (value: unknown) => unknown,
  long: Long,
) {
  const either = z.preprocess((value) => (types.some((type) => typeof value === type) ? expand(value) : value), long);
  shortForms.set(either, types);
  return either;
}

export const oneOrMore = <Item extends z.ZodType>(item: Item) =>
  withShortForm(
    ["string"],
    (value) => [value],
    z.array(item, "must be text, or a list").meta({ title: "one value or a list" }),
  ).nullish();

export const pattern = word.superRefine((text, context) => {
  try {
    new RegExp(text);
  } catch (error) {
    context.addIssue(`must be a regular expression (${messageOf(error)})`);
  }
});

export const protectedGlob = path.superRefine((glob, context) => {
  const problem = protectProblem(glob);
  if (problem) context.addIssue(problem);
});
