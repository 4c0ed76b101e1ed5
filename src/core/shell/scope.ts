import { posix } from "node:path";
import { BREAK, isKnown, isLiteral, NUMBER, OWN_PROCESS, pathFrom, UNKNOWN } from "./text.ts";

interface Variable {
  value: string;
  exported: boolean;
}

const SPECIAL: ReadonlyMap<string, string> = new Map([
  ["!", OWN_PROCESS],
  ...["$", "?", "#", "RANDOM", "SECONDS", "UID"].map((name) => [name, NUMBER] as const),
]);

/** Past this many, one more unknown folder stands for the rest. */
const MAX_FOLDERS = 8;

/** What is known of a shell's folder and variables. Immutable, so a subshell or a branch only keeps the old scope. */
export class Scope {
  /** Every folder that the shell may be in. There are several after a `cd` that only some branches make. */
  readonly folders: readonly string[];
  readonly variables: ReadonlyMap<string, Variable>;

  private constructor(folders: readonly string[], variables: ReadonlyMap<string, Variable>) {
    this.folders = folders;
    this.variables = variables;
  }

  static of(cwd: string, environment: Readonly<Record<string, string>>): Scope {
    return new Scope([cwd], new Map()).exporting(Object.entries(environment));
  }

  get cwd(): string {
    return (this.folders.length === 1 && this.folders[0]) || UNKNOWN;
  }

  /** What copying the scope costs, for the meter. */
  get size(): number {
    return this.folders.reduce((chars, folder) => chars + folder.length, 4 * this.variables.size);
  }

  get(name: string): string {
    const variable = this.variables.get(name);
    if (variable) return variable.value;
    if (name === "PWD") return this.cwd;
    const isPastLastArgument = /^[1-9]\d*$/.test(name) && this.#argumentCount !== null;
    return isPastLastArgument ? "" : (SPECIAL.get(name) ?? UNKNOWN);
  }

  /** `$1` and onwards. Null if it is not known how many there are. */
  get arguments(): string[] | null {
    const count = this.#argumentCount;
    return count === null ? null : Array.from({ length: count }, (_, index) => this.get(`${index + 1}`));
  }

  get #argumentCount(): number | null {
    const count = this.variables.get("#")?.value ?? "";
    return /^\d+$/.test(count) ? Number(count) : null;
  }

  set(name: string, value: string, exported = this.variables.get(name)?.exported ?? false): Scope {
    return new Scope(this.folders, new Map(this.variables).set(name, { value, exported }));
  }

  exporting(assignments: readonly (readonly [name: string, value: string])[]): Scope {
    const variables = new Map(this.variables);
    for (const [name, value] of assignments) variables.set(name, { value, exported: true });
    return new Scope(this.folders, variables);
  }

  /** Sets `$1` and onwards. Null makes them unknown. */
  withArguments(values: readonly string[] | null): Scope {
    const variables = new Map([...this.variables].filter(([name]) => !/^[1-9#]/.test(name)));
    const set = (name: string, value: string): void => void variables.set(name, { value, exported: false });
    for (const [index, value] of values?.entries() ?? []) set(`${index + 1}`, value);
    set("@", values?.join(BREAK) ?? UNKNOWN);
    // A glob or an unresolved word may stand for any number of arguments.
    if (values?.every(isLiteral)) set("#", `${values.length}`);
    return new Scope(this.folders, variables);
  }

  /** Everywhere that a path may lead from here. */
  resolve(path: string): string[] {
    return [...new Set(this.folders.map((folder) => pathFrom(folder, path)))];
  }

  cd(folder: string): Scope {
    const folders = this.resolve(folder).map((path) => (isKnown(path) ? posix.normalize(path) : path));
    return new Scope(folders, this.variables);
  }

  /** Goes back to an earlier `cwd`. */
  returnTo(cwd: string): Scope {
    return new Scope([cwd], this.variables);
  }

  /** What a child process sees. */
  inherited(): Scope {
    return new Scope(this.folders, new Map([...this.variables].filter(([, { exported }]) => exported)));
  }

  /** What holds whichever of two branches ran. Returns this same scope if the other scope adds no doubt. */
  merge(other: Scope): Scope {
    if (other === this) return this;
    const either = [...new Set([...this.folders, ...other.folders])];
    const folders = either.length > MAX_FOLDERS ? [...either.slice(0, MAX_FOLDERS), UNKNOWN] : either;
    const variables = new Map(this.variables);
    let changed = folders.length > this.folders.length;
    for (const [name, { exported }] of [...this.variables, ...other.variables]) {
      if (this.get(name) === other.get(name)) continue;
      variables.set(name, { value: UNKNOWN, exported });
      changed ||= this.get(name) !== UNKNOWN;
    }
    return changed || variables.size > this.variables.size ? new Scope(folders, variables) : this;
  }
}
