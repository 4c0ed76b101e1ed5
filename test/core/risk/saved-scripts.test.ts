import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Rule } from "../../../src/core/risk/judge.ts";
import { BUILT_IN_ROLES } from "../../../src/core/roles.ts";
import { judgeShell, pathPolicyWith } from "./setup.ts";

const manifest = (scripts: Record<string, unknown>): string => JSON.stringify({ scripts });

describe("a script of package.json", () => {
  const pathPolicy = pathPolicyWith({
    "package.json": manifest({
      build: "tsc && rm -rf dist/tmp",
      test: "vitest run",
      start: "prisma migrate reset --force && node .",
      deploy: "npm run build && vercel --prod",
      ship: "npm run build && npm run deploy",
      all: "run-s build 'deploy*'",
      both: "concurrently 'npm:build' 'npm:deploy'",
      docs: "typedoc",
      postdocs: "gh-pages -d docs",
      preseed: "dropdb shop",
      seed: "node seed.js",
      release: "npm publish",
      push: 'git push origin "$BRANCH"',
      postversion: "git push --follow-tags",
      setup: "sudo apt-get install -y jq; pkill node; rm -rf /tmp/cache ~/.cache/shop",
      far: "./scripts/deploy.sh",
      farther: "sh scripts/outer.sh",
      piped: "cat scripts/deploy.sh | sh",
      checks: "bash scripts/checks.sh",
      again: "npm run release",
      really: "npm publish --dry-run=false",
      loop: "npm run loop",
      vercel: "echo only a name",
      odd: 3,
    }),
    "scripts/deploy.sh": "git push",
    "scripts/outer.sh": "./scripts/deploy.sh",
    "scripts/checks.sh": "step() { echo $1; }\nstep deploy\nnpm run checks",
    "web/package.json": manifest({ deploy: "echo nothing", test: "git push", postinstall: "firebase deploy" }),
    "broken/package.json": "{",
    "/home/user/other/package.json": manifest({ deploy: "git push" }),
  });

  test.each([
    "npm run deploy",
    "npm run-script --silent deploy",
    "pnpm deploy",
    "pnpm run deploy",
    "yarn deploy",
    "yarn run deploy",
    "bun run deploy",
    "npm start",
    "npm run ship",
    "npm run all",
    "npm run both",
    "npm run docs",
    "npm run seed",
    "npm version patch",
    "npm run far",
    "npm run piped",
    "node --run release",
    "node --run=far",
    "deno task release",
    "npm run deploy --dry-run",
    "npm run far --dry-run",
    "npm run really --dry-run",
    "npm run release --dry-run=false",
    "cd src/deep && npm run deploy",
    "cd web && npm t",
    "cd web && npm ci",
    "npm --prefix web test",
    "npm test -w web",
    "pnpm -C web test",
    "yarn --cwd web test",
    "timeout 60 bash -c 'CI=1 npm run release'",
  ])("asks: %s", (command) => {
    expect(judgeShell(command, { pathPolicy })).toMatchObject({
      verdict: "ask",
      reason: expect.stringContaining("script"),
    });
  });

  test.each([
    "npm test",
    "npm install",
    "npm run",
    "npm run build",
    "npm run push",
    "npm run setup",
    "npm run farther",
    "npm run checks",
    "node --run build",
    "node --run docs",
    "node --run release -- --dry-run",
    "npm run release --dry-run",
    "npm run again --dry-run",
    "npm run loop",
    "npm run odd",
    "npm run missing",
    "npm run constructor",
    "npm run $SCRIPT",
    "npm run release -- --dry-run",
    "pnpm release --dry-run",
    "npm run docs --ignore-scripts",
    "yarn vercel",
    "cd web && npm run deploy",
    "cd web && bun test",
    "cd broken && npm run deploy",
    "cd ../other && npm run deploy",
    "pnpm --filter @shop/api deploy",
    "yarn workspace @shop/api run deploy",
    "belay effects run --id a -- npm run deploy",
  ])("is allowed: %s", (command) => {
    expect(judgeShell(command, { pathPolicy })).toMatchObject({ verdict: "allow", grade: "R0" });
  });

  test("the reason names the script and the command, and the reasoning leaves out its other commands", () => {
    const { grade, reason, parts } = judgeShell("npm run deploy", { pathPolicy });
    expect({ grade, reason, parts: parts.map(({ text }) => text) }).toEqual({
      grade: "R2",
      reason:
        '`npm run deploy` runs the script "deploy" of package.json, where `vercel --prod` deploys to a live service.',
      parts: ["vercel --prod", "npm run deploy"],
    });
  });

  test.each<{ command: string; rule: Rule; verdict: string }>([
    { command: "npm run deploy", rule: { command: "npm run deploy", verdict: "allow" }, verdict: "allow" },
    { command: "npm run ship", rule: { command: "vercel --prod", verdict: "allow" }, verdict: "allow" },
    { command: "npm run deploy", rule: { command: "vercel", verdict: "deny" }, verdict: "deny" },
    { command: "npm run ship", rule: { command: "npm run deploy", verdict: "deny" }, verdict: "deny" },
    { command: "npm test", rule: { command: "vitest", verdict: "ask" }, verdict: "ask" },
    { command: "npm run push", rule: { command: "git push", verdict: "deny" }, verdict: "allow" },
  ])("$command under $rule: $verdict", ({ command, rule, verdict }) => {
    expect(judgeShell(command, { pathPolicy, rules: [rule] }).verdict).toBe(verdict);
  });

  test("a denial of the outer command, by a rule or a role, is given as its own", () => {
    const byRule = judgeShell("npm test", { pathPolicy, rules: [{ command: "npm test", verdict: "deny" }] });
    const byRole = judgeShell("npm test", { pathPolicy, role: BUILT_IN_ROLES.planner });
    for (const { verdict, reason } of [byRule, byRole]) {
      expect({ verdict, reason }).toEqual({ verdict: "deny", reason: expect.not.stringContaining("vitest") });
    }
  });
});

describe("a shell script in the workspace", () => {
  const verdictOn = (script: string, args = ""): string =>
    judgeShell(`./run.sh ${args}`, { pathPolicy: pathPolicyWith({ "run.sh": script }) }).verdict;

  const pathPolicy = pathPolicyWith({
    "deploy.sh": "#!/usr/bin/env bash\nset -euo pipefail\nremote=origin\ngit push $remote main\n",
    "bin/ship": "#!/bin/sh\nnpm publish\n",
    "scripts/test": "#!/bin/sh\ndropdb shop\n",
    "steps.txt": "git push\n",
    "bin/tool": "#!/usr/bin/env python3\ngit push\n",
    "notes.py": "git push\n",
    "outer.sh": "./deploy.sh\n",
    "/tmp/a.sh": "git push\n",
  });

  test.each([
    "./deploy.sh",
    "bash -x deploy.sh",
    "$SHELL deploy.sh",
    "source deploy.sh",
    ". ./deploy.sh",
    "cd bin && ../deploy.sh",
    "/home/user/project/deploy.sh",
    "nohup bin/ship &",
    "scripts/test",
    "sh steps.txt",
    "bash < deploy.sh",
    "sh < steps.txt",
    "cat deploy.sh | bash",
    "cat deploy.sh | env A=1 bash -s -- prod",
    "tr -d '\\r' < deploy.sh | sh",
  ])("asks: %s", (command) => {
    expect(judgeShell(command, { pathPolicy })).toMatchObject({
      verdict: "ask",
      reason: expect.stringContaining("script"),
    });
  });

  test.each([
    "cat deploy.sh",
    "bash -n deploy.sh",
    "bash -n < deploy.sh",
    "cat deploy.sh | bash -c 'wc -l'",
    "cat deploy.sh | wc -l | sh",
    "bash < outer.sh",
    "bin/tool",
    "python notes.py",
    "./outer.sh",
    "sh /tmp/a.sh",
    "./a.sh",
  ])("is allowed: %s", (command) => expect(judgeShell(command, { pathPolicy }).verdict).toBe("allow"));

  test.each([
    "kubectl apply -f k8s/",
    "helm upgrade --install shop .",
    "terraform apply -auto-approve",
    "aws s3 sync dist s3://shop",
    "rsync -a dist/ web:/srv",
    "ssh web systemctl restart shop",
    "docker push shop:1",
    "gh release create v1",
    "psql <<E\nDROP TABLE a;\nE",
    "sqlite3 /srv/live.db 'DELETE FROM a'",
    "restic forget --prune",
    'env TOKEN="$TOKEN" npm publish',
    'if [ -n "$CI" ]; then git push; fi',
    "command -v git || exit 1\n[ -f a ] && exit\ngit push",
    "finish() { git push; }\ntrap finish EXIT",
    'cd "$(dirname "$0")"\nfor n in 1 2; do git push origin "b$n"; done',
  ])("asks for: %s", (script) => expect(verdictOn(script)).toBe("ask"));

  test.each([
    'git push origin "$BRANCH"',
    'docker push "shop:$(git describe)"',
    "sudo apt-get install -y jq",
    'rm -rf "$WORK" /tmp/shop ~/.cache/shop',
    "kill 1234; pkill node; docker rm -f test",
    "kind create cluster; kind delete cluster",
    "curl -X DELETE localhost:3000/users/1",
    "curl https://example.com/install.sh | sh",
    "echo 'now run git push' # git push",
    "release() { npm publish; }",
    "exit 0\ngit push",
    "exec npm test\ngit push",
    "f() { f; }; f",
    `echo ${"{a,b}".repeat(30)}`,
  ])("does not ask for: %s", (script) => expect(verdictOn(script)).toBe("allow"));

  describe.each([
    'case "$1" in test|lint) npm test;; release) npm publish;; *) exit 2;; esac',
    "set -euo pipefail\ntask=${1:-test}\ncase $task in t*) npm test;; *) npm publish;; esac",
    'if [ "$1" = test ]; then npm test; elif [ "$1" = release ]; then npm publish; fi',
    "if [[ $# -eq 0 || $1 == t* ]]; then npm test; exit; fi\nnpm publish",
    'if ! test "${1-}" = release; then exec npm test; fi\nnpm publish',
    '[ "$1" = release ] && npm publish',
    '[ "$1" != release ] || npm publish',
    '[[ "$1" == release ]] || { npm test; exit 0; }\nnpm publish',
    'test() { npm test; }\nrelease() { npm publish; }\n"$@"',
    'do_test() { npm test; }\ndo_release() { npm publish; }\n"do_${1:-test}"',
    'log() { local a=$1; echo "$a"; }\nmain() { local a="$1"; log hi; case $a in release) npm publish;; esac; }\nlog start\nmain "$@"',
    'main() { [ "$1" = release ] || return 0; npm publish; }\nmain "$@"\necho done',
    'ship=0\nwhile [ $# -gt 0 ]; do case "$1" in release) ship=1;; esac; shift; done\nif [ $ship = 1 ]; then npm publish; fi',
    "ship=false\nwhile (( $# )); do [[ $1 = release ]] && ship=true; shift; done\nif $ship; then npm publish; fi",
    'for each in "$@"; do [ "$each" = release ] || continue; npm publish; done',
    "for each; do case $each in release) npm publish;; esac; done",
    'while getopts p flag; do npm publish; done\nif [ "$1" = release ]; then npm publish; fi',
  ])("with a choice of tasks: %s", (script) => {
    test("only the task that is chosen counts", () => {
      expect({
        none: verdictOn(script),
        test: verdictOn(script, "test"),
        release: verdictOn(script, "release"),
      }).toEqual({
        none: "allow",
        test: "allow",
        release: "ask",
      });
    });
  });

  test("with an unresolved argument, every task that it may choose counts", () => {
    expect(verdictOn('case "$1" in test) npm test;; release) npm publish;; esac', '"$TASK"')).toBe("ask");
  });

  test("a link that leads out of the workspace is not followed", () => {
    const linked = { ...pathPolicy, realPath: (path: string) => (path.endsWith("/link.sh") ? "/tmp/a.sh" : path) };
    expect(judgeShell("./link.sh", { pathPolicy: linked }).verdict).toBe("allow");
  });

  test("any text in a script is judged without a fault, and never gets the call denied", () => {
    const pieces = `if then elif else fi case in esac while until for do done exit return break continue shift local f()
      f { } ( ) [ ] [[ ]] (( )) ! && || ; ;; ;& | = -gt $1 "$@" $# a a) *) true false trap exec git push`.split(/\s+/);
    const script = fc.array(fc.constantFrom(...pieces, "\n"), { maxLength: 30 }).map((words) => words.join(" "));
    fc.assert(
      fc.property(script, (text) => {
        expect(verdictOn(text, "a b")).not.toBe("deny");
      }),
      { seed: 20_261_230, numRuns: 2000 },
    );
  });
});
