// Random mixes of file and git commands, with a person's edits between and during them. SEEDS=200 runs more.
import { expect, it } from "vitest";
import { byPerson, during, repositoryProject } from "../kit/repository.ts";
import { sampleOf } from "../kit/wide.ts";

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 6) }, (_, index) => index + 1);
const STEPS = 12;
const VISIBLE = ["a.txt", "b c.txt", "lib/d.txt", "new.txt"];
const PATHS = [...VISIBLE, "data/e.db", "data/new.db"];
const START = `mkdir lib data; echo b > 'b c.txt'; echo d > lib/d.txt; echo e > data/e.db; git add -A; git commit -qm two
  git checkout -qb side; echo side > lib/d.txt; git commit -qam side; git checkout -q main; git tag v1
  echo stashed >> a.txt; git stash -q; echo staged >> 'b c.txt'; git add -A; echo unstaged >> a.txt`;
const GIT = [
  "git add -A",
  "git add -A && git commit -qm job",
  "git commit -qa --amend -m amended",
  "git reset -q --hard",
  "git reset -q --hard v1~1",
  "git reset -q --soft v1~1",
  "git checkout -q side",
  "git checkout -qf main",
  "git checkout -qB work",
  "git checkout -q --detach",
  "git branch -D side",
  "git merge -q --no-edit side",
  "git stash -q",
  "git stash -qu",
  "git stash pop -q",
  "git stash drop -q",
  "git tag -f v2",
  "git config job.value 1",
  "git clean -qfd",
];

function generatorOf(seed) {
  let state = seed * 2654435761;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

function scenarioOf(seed) {
  const { below, pick } = generatorOf(seed);
  const written = [];
  function edit(paths) {
    const version = { path: pick(paths), line: `person-${written.length}-wrote` };
    written.push(version);
    return `mkdir -p lib data; echo ${version.line} >> '${version.path}'`;
  }
  const steps = Array.from({ length: STEPS }, (_, n) => {
    const [one, other] = [pick(PATHS), pick(PATHS)];
    const named = pick([
      `echo job${n} > '${one}'`,
      `echo job${n} >> '${one}'`,
      `rm '${one}'`,
      `mv '${one}' '${other}'`,
      `cp '${one}' '${other}'`,
      "rm -r lib",
      "rm -r data",
    ]);
    const script = `node -e 'fs.writeFileSync(process.argv[1].slice(1), "job${n}")' '_${pick(VISIBLE)}'`;
    const kinds = [
      () => named,
      () => named,
      () => script,
      () => pick(GIT),
      () => pick(GIT),
      () => pick(GIT),
      () => byPerson(edit(PATHS)),
      () => during(script, edit(VISIBLE)),
      () => during(`touch made${n}`, edit(PATHS)),
    ];
    return kinds[below(kinds.length)]();
  });
  return { steps: steps.flat(), written };
}

it.each(process.env.SEEDS ? SEEDS : sampleOf(SEEDS))(
  "a rollback loses nothing of the person's, and --undo reverses it (seed %i)",
  async (seed) => {
    const project = repositoryProject({
      files: { "a.txt": "a\n", ".gitignore": "data/\n" },
      setUp: START,
      config: { sandbox: "off" },
    });
    const { steps, written } = scenarioOf(seed);
    const story = steps.flatMap((step) => (step.send ? [] : (step.run ?? step))).join("\n");
    const untouched = () =>
      project
        .files()
        .split("\n")
        .filter((line) => !written.some(({ path }) => line.endsWith(`./${path}`)));
    // A stash that the job made stays if it may hold the only copy of an edit.
    const gitState = () =>
      project.sh(
        "git symbolic-ref -q HEAD; git show-ref --heads --tags; git ls-files --stage; cat .git/config; ls .git | grep MERGE_HEAD || true",
      );
    const stashes = () => project.sh("git stash list --format=%H").split("\n").filter(Boolean);
    const start = { files: untouched(), git: gitState(), stashes: stashes() };

    expect((await project.job(steps)).state, story).toBe("done");
    const end = [project.files(), project.gitState()];
    const report = await project.rollBack();

    const keptStashes = report.git.filter(({ reason }) => reason === "only_copy").length;
    const oldStashes = stashes().filter((commit) => start.stashes.includes(commit));
    expect({ files: untouched(), git: gitState(), stashes: oldStashes }, story).toEqual(start);
    expect(stashes(), story).toHaveLength(start.stashes.length + keptStashes);
    const everything = project.sh(
      "find . -name .git -prune -o -type f \\( ! -path './.belay/*' -o -path '*/kept/*' \\) -exec cat {} +",
    );
    expect(
      written.filter(({ line }) => !everything.includes(line)),
      story,
    ).toEqual([]);

    if (report.applied) await project.undo();
    expect([project.files(), project.gitState()], story).toEqual(end);
  },
);
