import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { BELAY, makeProject } from "../kit/project.ts";

it.each([
  [["run", "--tokens", "-5", "x"], {}, 2, /--tokens.*above zero/],
  [["run", "--time", "soon", "x"], {}, 2, /90s, 45m or 2h/],
  [["run", "--agent", "clod", "x"], {}, 2, /no lane `clod`.*claude/],
  [["run", "--agent", "claude", "--", "-x"], {}, 2, /lane's `args`/],
  [["run"], {}, 2, /no task/],
  [["run", "--prompt-file", "absent"], {}, 2, /absent.*no such file/],
  [["run", "--tokns", "5", "x"], {}, 2, /--tokns.*--tokens/],
  [["run", "x"], { budget: "tokn_budget_per_task: 5" }, 2, /agent-budget\.yaml:1.*`token_budget_per_task`/],
  [["status", "abc"], {}, 2, /no job `abc`/],
  [["init", "--preset", "huge"], {}, 2, /standard, small/],
  [["replay", "absent.jsonl"], {}, 2, /absent\.jsonl.*no such file/],
  [["replay", "t"], { files: { t: '{"id":"a","steps":[]}\n{"id":"b"}' } }, 2, /t:2: `steps`/],
  [["status"], { files: { file: "" }, env: { BELAY_HOME: "file/state" } }, 2, /Cannot write.*BELAY_HOME/],
  [["status"], { files: { "../state/belay.db": "x".repeat(5000) } }, 1, /belay\.db is damaged/],
  [["status"], { env: { BELAY_DATABASE_URL: "mysql://x" } }, 2, /must start with postgres/],
  [
    ["status"],
    { env: { BELAY_DATABASE_URL: "postgres://me:hunter2@127.0.0.1:1/db" } },
    1,
    /^(?!.*hunter2).*server is up/,
  ],
])("belay %j says what to do in one line", async (args, options, code, message) => {
  const result = await makeProject(options).belay(args);
  expect(result.stderr).toMatch(/^belay: [^\n]+\n$/);
  expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
});

it("gives an error as JSON too, when JSON was asked for", async () => {
  expect((await makeProject().belay(["logs", "--json"])).json).toEqual({
    error: { code: "bad_usage", message: expect.any(String) },
  });
});

it("a missing CLI is one line, and the job can be resumed once it is there", async () => {
  const project = makeProject({ config: { lanes: { mine: { agent: "command", command: ["./agent"] } } } });
  expect(await project.belay(["run", "--agent", "mine", "a long prompt"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^[^\n]+not found\. Install it[^\n]+\n$/),
  });
  await project.exec(["ln", "-s", "/bin/cat", "agent"]);
  expect((await project.belay(["resume", "last"])).stdout).toContain("a long prompt");
});

it("a job runs although its views cannot be written", async () => {
  const { code, stdout, stderr } = await makeProject({ files: { ".belay": "" } }).belay(["run", "--", "echo", "fine"]);
  expect([code, stdout, stderr]).toEqual([0, "fine\n", expect.stringContaining("The job itself is safe")]);
});

it("every command's help has an example and --json", async () => {
  const project = makeProject();
  async function check(path) {
    const { code, stdout } = await project.belay([...path, "--help"]);
    const groups = stdout.split("\n\n").filter((section) => !/^(Arguments|Options|Examples?):/.test(section));
    const children = [...groups.join("\n").matchAll(/^ {2}(?!help)([a-z-]+)/gm)].map(([, name]) => name);
    expect(
      [code, /Examples?:\n {2}belay /.test(stdout), children.length > 0 || stdout.includes("--json")],
      path.join(" "),
    ).toEqual([0, true, true]);
    return 1 + (await Promise.all(children.map((name) => check([...path, name])))).reduce((a, b) => a + b, 0);
  }
  expect(await check([])).toBeGreaterThan(10);
});

const UNSHARE = ["unshare", "--mount", ...(process.getuid() === 0 ? [] : ["--map-root-user"])];

describeNeeding(
  "mount namespaces",
  spawnSync(UNSHARE[0], [...UNSHARE.slice(1), "true"]).status === 0,
  "on a small disk",
  () => {
    const onSmallDisk = (script) =>
      makeProject().exec([
        ...UNSHARE,
        "sh",
        "-c",
        `belay() { node "$0" "$@"; }; mkdir $BELAY_HOME; mount -t tmpfs -o size=2m none $BELAY_HOME; ${script}`,
        BELAY,
      ]);

    it("a disk that fills in mid-job stops the agent with one line, and loses nothing", async () => {
      const agent =
        "[ -e pid ] && exit; echo $$ > pid; until [ -s err ]; do sleep 0.05; done; cat /dev/zero > $BELAY_HOME/fill 2>/dev/null; exec sleep 600";
      const { stdout } =
        await onSmallDisk(`belay run --sandbox off -- sh -c '${agent}' 2>err; echo $?; tail -n +2 err; kill -0 $(cat pid) 2>/dev/null && echo alive
      rm $BELAY_HOME/fill; belay resume last; echo $?; belay audit verify`);
      expect(stdout).toMatch(/^1\nbelay: [^\n]*disk is full[^\n]*belay resume[^\n]*\n0\nThe audit trail is whole/);
    });

    it.each([
      ["full", "cat /dev/zero > $BELAY_HOME/fill 2>/dev/null", /disk is full/],
      ["read-only", "mount -o remount,bind,ro $BELAY_HOME", /writable.*BELAY_HOME/],
    ])("a home that is %s starts no agent", async (_, spoil, message) => {
      const { stdout, stderr } = await onSmallDisk(`${spoil}; belay run -- touch started; ls`);
      expect([stdout, stderr]).toEqual(["", expect.stringMatching(/^belay: [^\n]+\n$/)]);
      expect(stderr).toMatch(message);
    });
  },
);
