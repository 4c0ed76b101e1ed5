// What `belay init` can tell of a project from the files at its top.
import { objectOf, parseObject } from "../core/json.ts";

export interface Detected {
  checks: string[];
  setup: string[];
}

/** Null for a file that is not there. */
type Read = (name: string) => string | null;

export function detectCommands(read: Read): Detected {
  const found = [node(read), python(read), rust(read), go(read)].filter((each) => each !== null);
  const checks = found.flatMap((each) => each.checks);
  // A Makefile's target is the project's own word on how it is tested.
  const target = /^(test|check) *:(?!=)/m.exec(read("Makefile") ?? "")?.[1];
  return { checks: target ? [`make ${target}`] : checks, setup: found.flatMap(({ setup }) => setup) };
}

function node(read: Read): Detected | null {
  const manifest = parseObject(read("package.json")?.trim() ?? "");
  if (!manifest) return null;
  const { test } = objectOf(manifest.scripts);
  const hasTest = typeof test === "string" && !test.includes("no test specified");
  const [manager, install] = packageManagerOf(read, String(manifest.packageManager));
  const needsInstall = ["dependencies", "devDependencies", "workspaces"].some(
    (key) => Object.keys(manifest[key] ?? {}).length > 0,
  );
  return {
    checks: hasTest ? [`${manager} test`] : [],
    setup: needsInstall || read("pnpm-workspace.yaml") !== null ? [install] : [],
  };
}

function packageManagerOf(read: Read, declared: string): [manager: string, install: string] {
  const yarnLock = read("yarn.lock");
  if (read("pnpm-lock.yaml") !== null) return ["pnpm", "pnpm install --frozen-lockfile"];
  if (yarnLock !== null)
    return ["yarn", `yarn install ${yarnLock.includes("__metadata:") ? "--immutable" : "--frozen-lockfile"}`];
  if (read("package-lock.json") !== null) return ["npm", "npm ci"];
  const manager = /^(pnpm|yarn)@/.exec(declared)?.[1] ?? "npm";
  return [manager, `${manager} install`];
}

function python(read: Read): Detected | null {
  const [project, lock] = [read("pyproject.toml") ?? "", read("uv.lock")];
  const usesPytest = /pytest/.test(project) || read("pytest.ini") !== null || read("conftest.py") !== null;
  if (lock === null && !project.includes("[tool.uv"))
    return usesPytest ? { checks: ["python3 -m pytest"], setup: [] } : null;
  return {
    checks: usesPytest || lock?.includes('name = "pytest"') ? ["uv run pytest"] : [],
    setup: [lock === null ? "uv sync" : "uv sync --locked"],
  };
}

function rust(read: Read): Detected | null {
  return read("Cargo.toml") === null ? null : { checks: ["cargo test"], setup: ["cargo fetch"] };
}

function go(read: Read): Detected | null {
  return read("go.mod") === null ? null : { checks: ["go test ./..."], setup: ["go mod download"] };
}
