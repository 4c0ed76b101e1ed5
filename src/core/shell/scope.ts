import { posix } from "node:path";
import { isKnown, NUMBER, OWN_PROCESS, pathFrom, UNKNOWN } from "./text.ts";

interface Variable {
  value: string;
  exported: boolean;
}

const SPECIAL: ReadonlyMap<string, string> = new Map([
  ["!", OWN_PROCESS],
  ...["$", "?", "#", "RANDOM", "SECONDS", "UID"].map((name) => [name, NUMBER] as const),
]);

/** What is known of a shell's folder and variables. Immutable, so a subshell or a branch only keeps the old one. */
export class Scope {
  readonly cwd: string;
  readonly variables: ReadonlyMap<string, Variable>;

  private constructor(cwd: string, variables: ReadonlyMap<string, Variable>) {
    this.cwd = cwd;
    this.variables = variables;
  }

  static of(cwd: string, environment: Readonly<Record<string, string>>): Scope {
    const entries = Object.entries(environment).map(([name, value]) => [name, { value, exported: true }] as const);
    return new Scope(cwd, new Map(entries));
  }

  get(name: string): string {
    return this.variables.get(name)?.value ?? (name === "PWD" ? this.cwd : (SPECIAL.get(name) ?? UNKNOWN));
  }

  set(name: string, value: string, exported = this.variables.get(name)?.exported ?? false): Scope {
    return new Scope(this.cwd, new Map(this.variables).set(name, { value, exported }));
  }

  /** Sets `$1` and onwards. */
  withArguments(values: readonly string[], all: string): Scope {
    const variables = new Map([...this.variables].filter(([name]) => !/^\d/.test(name)));
    for (const [index, value] of values.entries()) variables.set(`${index + 1}`, { value, exported: false });
    return new Scope(this.cwd, variables.set("@", { value: all, exported: false }));
  }

  cd(folder: string): Scope {
    const path = pathFrom(this.cwd, folder);
    return new Scope(isKnown(path) ? posix.normalize(path) : path, this.variables);
  }

  /** What a child process sees. */
  inherited(): Scope {
    return new Scope(this.cwd, new Map([...this.variables].filter(([, { exported }]) => exported)));
  }

  /** What holds whichever of two branches ran. This very scope, if the other takes nothing from it. */
  merge(other: Scope): Scope {
    if (other === this) return this;
    const variables = new Map(this.variables);
    const cwd = this.cwd === other.cwd ? this.cwd : UNKNOWN;
    let changed = cwd !== this.cwd;
    for (const [name, { exported }] of [...this.variables, ...other.variables]) {
      if (this.get(name) === other.get(name)) continue;
      variables.set(name, { value: UNKNOWN, exported });
      changed ||= this.get(name) !== UNKNOWN;
    }
    return changed || variables.size > this.variables.size ? new Scope(cwd, variables) : this;
  }
}
