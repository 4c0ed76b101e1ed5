// Tells dependencies and caches from a job's work.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { matchesWildcard } from "../../core/risk/wildcard.ts";
import { isMarkedAsCache } from "../rebuildable.ts";

/** Nobody writes source under these names. `dist` and `build` are not among them, since some projects commit those. */
const CACHES = `node_modules bower_components .pnpm-store __pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache
  .hypothesis .ipynb_checkpoints .tox .nox .eggs *.egg-info .gradle .terraform .dart_tool .next .nuxt .svelte-kit .turbo
  .parcel-cache .nyc_output .cache .venv .eslintcache *.tsbuildinfo .DS_Store site-packages pyvenv.cfg CMakeFiles
  CMakeCache.txt cmake_install.cmake`.split(/\s+/);

/** All that a Python environment has at its top. */
const IN_ENVIRONMENT = /^(pyvenv\.cfg|CACHEDIR\.TAG|\.gitignore|\.lock|bin|scripts|include|lib|lib64|share|etc|man)$/i;

export function isCache(path: string): boolean {
  if (CACHES.some((name) => matchesWildcard(name, basename(path)))) return true;
  return isMarkedAsCache(path) && !mayHoldSource(path);
}

/** `cmake .` and `python -m venv .` leave their marks in a folder of source. */
function mayHoldSource(folder: string): boolean {
  if (existsSync(join(folder, "CMakeLists.txt"))) return true;
  return existsSync(join(folder, "pyvenv.cfg")) && !readdirSync(folder).every((name) => IN_ENVIRONMENT.test(name));
}
