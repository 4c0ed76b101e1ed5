// The rules and variables of a Makefile, or of a justfile, which has the same shape.
import type { Chunk } from "./chunks.ts";

const ASSIGNMENT = /^(?:(?:export|override)\s+)*([\w.-]+)\s*(?:[:?+!]|::)?=(.*)/s;
const RULE = /^([^\s:=#][^:=#]*)::?(?!=)([^\n;]*);?(.*)/s;
const REFERENCE = /\$[({]([\w.-]+)[)}]/g;

/** These change how every recipe runs. */
const GLOBAL = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL", ".IGNORE", ".ONESHELL"];
/** Other prerequisites build the code under test, which is the job's to change. */
const CHECK_TARGET =
  /^(?!.*[./%$]).*(test|check|lint|spec|verify|vet|type|unit|e2e|integration|fmt|format|cover|^ci$)/i;

type Statement =
  | { type: "rule"; text: string; targets: string[]; prerequisites: string[]; recipe: string }
  | { type: "variable"; text: string; name: string; value: string }
  | { type: "other"; text: string };

export class Makefile {
  readonly #statements: Statement[];

  constructor(text: string) {
    // A statement goes on through continued lines, and through the indented lines of a recipe.
    this.#statements = text.split(/(?<=\n)(?<!\\\r?\n)(?=[^\s#])/).map(statementOf);
  }

  get defaultTarget(): string | undefined {
    return this.#rules().flatMap(({ targets }) => targets.filter((name) => !/^\.|%/.test(name)))[0];
  }

  has(target: string): boolean {
    return this.#rules().some(({ targets }) => targets.includes(target));
  }

  /** These targets, and those of their prerequisites that are checks too. */
  reachedFrom(targets: Iterable<string>): Set<string> {
    const reached = new Set(targets);
    for (const target of reached) {
      const prerequisites = this.#rulesOf([target]).flatMap((rule) => rule.prerequisites);
      for (const name of prerequisites) if (CHECK_TARGET.test(name)) reached.add(name);
    }
    return reached;
  }

  /** What the shell would get, as far as plain variables go. */
  commandsOf(targets: Iterable<string>): string[] {
    const values = new Map([["MAKE", "make"]]);
    for (const each of this.#statements) if (each.type === "variable") values.set(each.name, each.value.trim());
    const expand = (line: string): string => line.replace(REFERENCE, (_, name) => values.get(name) ?? "");
    const lines = this.#rulesOf(targets).flatMap(({ recipe }) => recipe.replaceAll("\\\n", " ").split("\n"));
    return lines.map((line) => expand(expand(line.replace(/^[\s@+-]+/, ""))).replaceAll("$$", "$")).filter(Boolean);
  }

  /** The variables that the recipes of these targets use, directly or through other variables. */
  variablesOf(targets: Iterable<string>): Set<string> {
    const referencesIn = (text: string): string[] => [...text.matchAll(REFERENCE)].map(([, name = ""]) => name);
    const names = new Set(this.#rulesOf(targets).flatMap(({ recipe }) => referencesIn(recipe)));
    for (const name of names) {
      const values = this.#statements.flatMap((each) =>
        each.type === "variable" && each.name === name ? each.value : [],
      );
      for (const inner of values.flatMap(referencesIn)) names.add(inner);
    }
    return names;
  }

  chunks(targets: ReadonlySet<string>, variables: ReadonlySet<string>): Chunk[] {
    return this.#statements.map((each) => {
      const [names, wanted] = each.type === "rule" ? [each.targets, targets] : [namesOf(each), variables];
      // A variable such as PYTEST_ADDOPTS reaches the runner through the environment.
      const isExported = each.text.startsWith("export ");
      return {
        key: names.find((name) => wanted.has(name) || GLOBAL.includes(name) || isExported) ?? null,
        text: each.text,
      };
    });
  }

  #rules(): (Statement & { type: "rule" })[] {
    return this.#statements.filter((each) => each.type === "rule");
  }

  #rulesOf(targets: Iterable<string>): (Statement & { type: "rule" })[] {
    const wanted = new Set(targets);
    return this.#rules().filter((rule) => rule.targets.some((name) => wanted.has(name)));
  }
}

function namesOf(statement: Statement): string[] {
  return statement.type === "variable" ? [statement.name] : [];
}

function statementOf(text: string): Statement {
  const [, name, value = ""] = ASSIGNMENT.exec(text) ?? [];
  if (name) return { type: "variable", text, name, value: value.replace(/#.*/g, "").replaceAll("\\\n", " ") };
  const [, targets, prerequisites = "", recipe = ""] = RULE.exec(text) ?? [];
  if (!targets) return { type: "other", text };
  const words = (list: string): string[] => list.split(/\s+/).filter(Boolean);
  return { type: "rule", text, targets: words(targets), prerequisites: words(prerequisites), recipe };
}
