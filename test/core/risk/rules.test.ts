import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Rule, ruleProblem } from "../../../src/core/risk/rules.ts";
import { judgeCall, judgeShell, PATH_POLICY } from "./setup.ts";

const isDenied = (target: { command: string } | { path: string }, command: string, pathPolicy = PATH_POLICY): boolean =>
  judgeShell(command, { rules: [{ ...target, verdict: "deny" }], pathPolicy }).reason.includes("a rule says deny");

describe.each([
  {
    rule: "make deploy",
    hits: [
      "make deploy ENV=prod",
      "make -j4 deploy",
      "make build deploy",
      "make -C web deploy",
      "rtk make deploy",
      "make.exe deploy",
      "pwsh -c 'make -j4 deploy'",
      "make $TARGET",
      "make -j4 ENV=prod $TARGET",
      "make dep$REST V=1",
    ],
    misses: [
      "make",
      "make deploy-docs",
      "make -j $(nproc) test",
      "make -j$(nproc) test",
      "make -j$(nproc)",
      'make -j"$(nproc)"',
      "make V=$V",
      "make test V=$V",
      "echo make deploy",
    ],
  },
  {
    rule: "git push --force",
    hits: [
      "git push origin main --force",
      "git -C web push --force",
      "git push --force=true",
      "git push $FLAGS origin",
    ],
    misses: ["git push", 'git push origin "$BRANCH"', "git checkout --force main", 'git commit -m "$TEXT" -q'],
  },
  {
    rule: "git push",
    hits: ["git push origin main", "git -c a=b push", "git $VERB origin"],
    misses: ['git add "$FILE"', 'git commit -m "$TEXT"', 'git -C "$DIR" status', "git commit -m 'do not push'"],
  },
  {
    rule: "git push origin main",
    hits: ["git push -u origin main", 'git push -u origin "$BRANCH"'],
    misses: ["git push origin dev", "git push main origin", 'git push -u origin "feature/$NAME"'],
  },
  {
    rule: "rm -rf data",
    hits: ["rm -fr data", "rm -r -f ./data/", "rm data -rfv", 'rm -rf "$DIR/data"'],
    misses: ["rm -r data", "rm -rf dist"],
  },
  {
    rule: "kubectl delete --namespace prod",
    hits: ["kubectl --namespace=prod delete pod a", "kubectl delete pod a --namespace $NS"],
    misses: ["kubectl delete pod a --namespace dev", "kubectl get pods --namespace prod"],
  },
  {
    rule: "./scripts/ship.sh",
    hits: ["scripts/ship.sh prod", "bash scripts/ship.sh"],
    misses: ["cat scripts/ship.sh", "./scripts/test.sh"],
  },
  { rule: "/usr/bin/make deploy", hits: ["make deploy"], misses: ["make test"] },
  {
    rule: "make deploy*",
    hits: ["make $TARGET", "make dep$REST", 'make -k "$TARGET"', "gmake deploy-docs"],
    misses: ["make -j$(nproc)", 'make "test-$NAME"'],
  },
  {
    rule: "git commit --no-verify",
    hits: [
      'git commit -m "$MSG" --no-verify',
      "git commit $FLAGS",
      'git commit -m "$MSG" $FLAGS',
      "git commit --no-$CHECK",
    ],
    misses: [
      'git commit -m "$MSG"',
      'git commit -am "$MSG"',
      'git commit --message="$MSG"',
      'git commit -F "$FILE"',
      'git commit --author "$WHO" -m a',
    ],
  },
  {
    rule: "git merge --no-verify",
    hits: ["git merge $FLAGS"],
    misses: ['git merge -m "$MSG"'],
  },
  {
    rule: "python manage.py loaddata",
    hits: [
      "python3 manage.py loaddata a",
      "python3.12 ./manage.py loaddata a",
      ".venv/bin/python3 manage.py loaddata",
      "./manage.py loaddata a",
      "cd shop && python3 ../manage.py loaddata a",
    ],
    misses: ["python3 manage.py dumpdata", "python3 other.py loaddata"],
  },
  {
    rule: "pip3 install",
    hits: ["pip install a", "python -m pip install a", "pip3.12 install a"],
    misses: ["pipx install a", "pip list"],
  },
  {
    rule: "python2",
    hits: ["python2.7 a.py"],
    misses: ["python3 a.py", "python a.py"],
  },
  {
    rule: "npm run seed",
    hits: ["npm run-script seed", "npm -w web run-script seed"],
    misses: ["npm run-script build", 'npm test "$FILE"'],
  },
  {
    rule: "npm install",
    hits: ["npm i left-pad", "npm --prefix web add left-pad"],
    misses: ["npm ci", "npm run i", "npm view i"],
  },
  {
    rule: "npm run test",
    hits: ["npm test", "npm t"],
    misses: ["npm start"],
  },
  {
    rule: "yarn run seed",
    hits: ["yarn seed"],
    misses: ["yarn add seed", "yarn build"],
  },
  {
    rule: "pnpm add",
    hits: ["pnpm add a"],
    misses: ["pnpm install"],
  },
  {
    rule: "docker compose down",
    hits: ["docker-compose down"],
    misses: ["docker-compose up"],
  },
  {
    rule: "prisma migrate",
    hits: ["npx prisma@5 migrate dev"],
    misses: ["npx prisma@5 generate"],
  },
  {
    rule: "./scripts/wipe.sh",
    hits: [
      "cd scripts && ./wipe.sh",
      "bash scripts/wipe.sh",
      "cd scripts; sh wipe.sh",
      "cd web && ../scripts/wipe.sh",
      "/home/user/project/scripts/wipe.sh",
      'cd "$DIR" && ./wipe.sh',
      "bash < scripts/wipe.sh",
    ],
    misses: ["./wipe.sh", "cd web && ./wipe.sh", "cd scripts && ./test.sh", "cat scripts/wipe.sh"],
  },
  {
    rule: "bash scripts/wipe.sh",
    hits: ["./scripts/wipe.sh", "cd scripts && sh wipe.sh"],
    misses: ["bash scripts/test.sh"],
  },
])("a deny rule for $rule", ({ rule, hits, misses }) => {
  test.each(hits)("holds for %s", (command) => expect(isDenied({ command: rule }, command)).toBe(true));
  test.each(misses)("leaves %s alone", (command) => expect(isDenied({ command: rule }, command)).toBe(false));
});

test.each([
  { rule: "git push origin feature/*", command: "git push origin feature/a", allows: true },
  { rule: "git push origin feature/*", command: "git push origin feature/a:main", allows: false },
  { rule: "git push origin HEAD:feature/*", command: "git push origin HEAD:feature/a", allows: true },
  { rule: "git push origin *:feature/*", command: "git push origin :feature/a", allows: false },
  { rule: "git push origin *", command: "git push origin +main", allows: false },
  { rule: "git push origin *", command: "git push origin --mirror", allows: false },
  { rule: "timeout 60 git push origin feature/*", command: "timeout 60 git push origin feature/a:main", allows: false },
  { rule: "rsync -a dist/ backup*", command: "rsync -a dist/ backup.example.com:/srv", allows: false },
  { rule: "scp * web:/srv/*", command: "scp a.txt web:/srv/a.txt", allows: true },
  { rule: "npm run test*", command: "npm run test:unit", allows: true },
  { rule: "docker push app*", command: "docker push app:1.2", allows: true },
  { rule: "git clone *", command: "git clone https://example.com/a.git", allows: true },
  { rule: "npm install", command: "npm i", allows: false },
])("an allow rule for $rule, given $command: $allows", ({ rule, command, allows }) => {
  const { reason } = judgeShell(command, { rules: [{ command: rule, verdict: "allow" }] });
  expect(reason.includes("a rule says allow"), reason).toBe(allows);
});

test("no words between or after those of a deny rule get a command past it, and any get it past an allow rule", () => {
  const extra = fc.array(fc.constantFrom("-j4", "-k", "build", "A=1", "--silent", "$X", "'a b'"), { maxLength: 3 });
  fc.assert(
    fc.property(extra, extra, (between, after) => {
      const command = ["make", ...between, "deploy", ...after].join(" ");
      const { reason } = judgeShell(command, { rules: [{ command: "make deploy", verdict: "allow" }] });
      expect({ denied: isDenied({ command: "make deploy" }, command), allowed: reason.includes("a rule") }).toEqual({
        denied: true,
        allowed: command === "make deploy",
      });
    }),
    { seed: 20_261_230, numRuns: 300 },
  );
});

describe.each([
  {
    rule: ".env",
    hits: [
      "cat .env",
      "cat web/api/.env",
      "cat ../other/.env",
      "cat web/.en*",
      'cat "$DIR/.env"',
      "node --env-file=.env -p process.env",
      "docker run --env-file .env alpine env",
      "npx dotenv -e .env -- env",
      "tool --config=.env",
      "git add -f .env",
      "git show HEAD:.env",
      "git cat-file -p :0:web/.env",
      "git log -p -- .env",
      "git grep KEY .env",
    ],
    misses: [
      "cat .env.example",
      "cat web/*",
      "echo .env >> .gitignore",
      "echo --env-file=.env",
      "git check-ignore .env",
      "git commit -m .env",
      "git grep .env",
      "git add .",
      "git diff -- . ':!.env'",
      "git rm --cached .env",
      "git show HEAD:.env.example",
      "node -p process.env",
      "tar cf a.tar --exclude=.env src",
    ],
  },
  { rule: "*.pem", hits: ["cat a.pem", "cp certs/live/a.pem /tmp"], misses: ["cat a.pem.txt"] },
  { rule: "secrets/", hits: ["cat secrets/a", "touch web/secrets/deep/a"], misses: ["cat web/secrets.md"] },
  { rule: "project", hits: ["cat docs/project"], misses: ["cat a.txt", "ls ."] },
  {
    rule: "tmp",
    hits: ["touch web/tmp/a"],
    misses: ["touch /tmp/a", "aws --profile tmp s3 ls", "yarn --frozen-lockfile tmp"],
  },
  {
    rule: "./notes.txt",
    hits: ["cat notes.txt", "cd docs && git show HEAD:notes.txt"],
    misses: ["cat docs/notes.txt", "cd docs && git show HEAD:./notes.txt"],
  },
  { rule: "./data/raw/", hits: ["cat data/raw/a.csv", "rm -r data"], misses: ["cat web/data/raw/a.csv"] },
  { rule: "**/fixtures/", hits: ["touch test/fixtures/deep/a"], misses: ["touch test/a"] },
  { rule: "data\\raw", hits: ["cat data/raw/a.csv"], misses: ["cat data/clean.csv"] },
  { rule: "$HOME/notes/**", hits: ["cat ~/notes/a"], misses: ["cat notes/a"] },
])("a deny rule for the path $rule", ({ rule, hits, misses }) => {
  test.each(hits)("holds for %s", (command) => expect(isDenied({ path: rule }, command)).toBe(true));
  test.each(misses)("leaves %s alone", (command) => expect(isDenied({ path: rule }, command)).toBe(false));
});

test("a rule for a name holds for a link of that name, and for a link to it", () => {
  const links = new Map([
    [`${PATH_POLICY.workspace}/web/.env`, `${PATH_POLICY.workspace}/settings`],
    [`${PATH_POLICY.workspace}/alias`, `${PATH_POLICY.workspace}/api/.env`],
  ]);
  const pathPolicy = { ...PATH_POLICY, realPath: (path: string) => links.get(path) ?? path };
  const rule = { path: ".env" };
  expect({
    named: isDenied(rule, "cat web/.env", pathPolicy),
    target: isDenied(rule, "cat alias", pathPolicy),
  }).toEqual({
    named: true,
    target: true,
  });
});

test("an allow rule for a path without a slash holds only at the top of the workspace", () => {
  const rules: Rule[] = [{ path: "*.log", verdict: "allow" }];
  expect({
    needsSnapshot: judgeShell("rm a.log web/b.log", { rules }).destroys,
    outside: judgeShell("rm /var/log/a.log", { rules }).verdict,
  }).toEqual({ needsSnapshot: [`${PATH_POLICY.workspace}/web/b.log`], outside: "ask" });
});

describe("a pasted rule", () => {
  test.each([
    { has: "a no-break space", rule: "make\u00A0deploy", command: "make deploy" },
    { has: "other spaces", rule: "\u3000make\u202F\u2009deploy\u00A0", command: "make deploy" },
    { has: "zero-width characters", rule: "\uFEFFmake\u200B dep\u00ADloy\u200E", command: "make deploy" },
    { has: "curly quotes around it", rule: "\u201Cmake deploy\u201D", command: "make deploy" },
    { has: "backticks around it", rule: "`make deploy`", command: "make deploy" },
    { has: "curly quotes in it", rule: "ship \u2018two words\u2019", command: "ship 'two words'" },
    { has: "an en dash for two dashes", rule: "ship \u2013force", command: "ship --force" },
    { has: "an em dash for two dashes", rule: "ship \u2014force", command: "ship --force" },
    { has: "an en dash for one dash", rule: "rm \u2013rf data", command: "rm -rf data" },
    { has: "a non-breaking hyphen", rule: "make deploy\u2011prod", command: "make deploy-prod" },
    { has: "a real curly apostrophe", rule: "ship Ada\u2019s", command: "ship Ada\u2019s" },
  ])("holds with $has", ({ rule, command }) => {
    expect({
      problem: ruleProblem({ command: rule, verdict: "deny" }),
      denied: isDenied({ command: rule }, command),
      allowed: judgeShell(command, { rules: [{ command: rule, verdict: "allow" }] }).reason.includes(
        "a rule says allow",
      ),
    }).toEqual({ problem: null, denied: true, allowed: true });
  });

  test("holds for a path and for a tool", () => {
    const call = { tool: "mcp__mail__send", kind: "other", paths: [] } as const;
    expect({
      spaced: isDenied({ path: "my\u00A0data/**" }, "cat 'my data/a'"),
      literal: isDenied({ path: "my\u00A0data/**" }, "cat 'my\u00A0data/a'"),
      quoted: isDenied({ path: "\u201Cdata/**\u201D\u200B" }, "cat data/a"),
      tool: judgeCall(call, { rules: [{ tool: "mcp__mail__*\u00A0", verdict: "deny" }] }).verdict,
    }).toEqual({ spaced: true, literal: true, quoted: true, tool: "deny" });
  });

  test.each([
    { target: { command: "$ make deploy" }, cause: "prompt sign" },
    { target: { command: "\u200B" }, cause: "empty" },
    { target: { command: "make\u00A0a\u00A0&&\u00A0make\u00A0b" }, cause: "one plain command" },
    { target: { command: "Bash(git push:*)" }, cause: "one plain command" },
    { target: { tool: "Bash(git push:*)" }, cause: "no arguments in brackets" },
    { target: { path: "!src/**" }, cause: "`!`" },
    { target: { path: "\u00A0" }, cause: "empty" },
  ])("is refused if it could never hold: $target", ({ target, cause }) => {
    expect(ruleProblem({ ...target, verdict: "deny" })).toContain(cause);
  });
});
