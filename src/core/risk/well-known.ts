import { posix } from "node:path";
import { below } from "../paths.ts";
import { PUBLIC_NAME, SECRET_NAME, SECRETS_AT_HOME, SECRETS_OF_SYSTEM } from "../shell/secret-files.ts";
import { reach } from "./path-policy.ts";
import { matchesWildcard } from "./wildcard.ts";

const GENERATED =
  `node_modules bower_components .pnpm-store .next .nuxt .output .svelte-kit .astro .angular .turbo .vite
  .parcel-cache .cache .nyc_output .eslintcache .docusaurus storybook-static playwright-report test-results *.tsbuildinfo
  __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .ipynb_checkpoints .tox .nox .venv venv .eggs *.egg-info
  htmlcov .coverage *.pyc *.pyo _build .gradle *.class *.o CMakeFiles cmake-build-* DerivedData Pods .dart_tool
  .DS_Store`.split(/\s+/);

/** Under `src`, these are as likely to be source code. */
const GENERATED_OUTSIDE_SOURCE = ["build", "dist", "out", "target", "coverage", "obj"];

/** Whether a path in the workspace is something that a build or an install makes again. */
export function isGenerated(relativePath: string): boolean {
  const names = relativePath.split("/");
  const source = names.indexOf("src");
  return (
    names.some((name) => GENERATED.some((pattern) => matchesWildcard(pattern, name))) ||
    names.slice(0, source < 0 ? undefined : source).some((name) => GENERATED_OUTSIDE_SOURCE.includes(name))
  );
}

/** Whether the path is a well-known secret file. With `deep`, a folder that holds such a file counts too. */
export function isSecret(path: string, home: string, deep: boolean): boolean {
  const name = posix.basename(path);
  if (PUBLIC_NAME.test(name)) return false;
  const homes = below("/root", path) === null ? [home] : [home, "/root"];
  const secrets = [
    ...SECRETS_OF_SYSTEM,
    ...homes.flatMap((folder) => SECRETS_AT_HOME.map((secret) => `${folder}/${secret}`)),
  ];
  return (
    SECRET_NAME.test(name) ||
    secrets.some((secret) => {
      const lies = reach(path, secret);
      return lies === "inside" || (deep && lies === "above" && !SECRETS_OF_SYSTEM.includes(secret));
    })
  );
}
