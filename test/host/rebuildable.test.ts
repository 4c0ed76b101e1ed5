import { expect, it } from "vitest";
import { isRebuildable } from "../../src/host/rebuildable.ts";
import { makeProject } from "../kit/project.ts";
import { repositoryProject } from "../kit/repository.ts";

it.each([
  ["node_modules", { "package.json": "{}" }, true],
  ["node_modules", {}, false],
  ["target", { "Cargo.toml": "" }, true],
  ["target", { "package.json": "{}" }, false],
  ["env", { "env/pyvenv.cfg": "" }, true],
  ["venv", { "pyproject.toml": "" }, false],
  ["any", { "any/CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n" }, true],
  ["any", { "any/CACHEDIR.TAG": "" }, false],
  ["dist", { "package.json": '{"exports":{".":"./dist/index.js"}}' }, true],
  ["out", { "tsconfig.json": '\ufeff{ // mine\r\n"compilerOptions": { "outDir": "out", }, }' }, true],
  ["build", { "package.json": '{"scripts":{"build":"esbuild a.ts --outdir=build"}}' }, true],
  ["build", { "package.json": '{"scripts":{"build":"vite build"}}' }, false],
  ["out", { "package.json": '{"scripts":{"train":"python train.py --to out"}}' }, false],
  ["out", { "package.json": "not JSON" }, false],
  ["build", { "pyproject.toml": "[tool.ruff]" }, false],
  ["build", { "pyproject.toml": "[tool.ruff]\n[build-system]" }, true],
  ["dist", { "tox.ini": "" }, false],
  ["lib", { "package.json": '{"main":"lib/index.js"}' }, false],
  ["lib", { "package.json": '{"main":"lib/index.js","scripts":{"build":"babel src"}}' }, true],
  ["svc", { "svc/CMakeCache.txt": "", "svc/CMakeLists.txt": "" }, false],
])("%s beside %j: %s", (name, files, expected) => {
  expect(isRebuildable(makeProject({ files }).path(name))).toBe(expected);
});

it("a folder is not rebuildable while git tracks a file in it", () => {
  const project = repositoryProject({ files: { "svc/CMakeCache.txt": "", "svc/src/a.c": "" } });
  expect(isRebuildable(project.path("svc"))).toBe(false);
  project.sh("git rm -rq --cached svc");
  expect(isRebuildable(project.path("svc"))).toBe(true);
});
