// Writes a release's fixtures, one for each database: a small project, its Belay home, and what the commands said of them.
//
//   node test/releases/make.mjs [CHECKOUT]
//
// CHECKOUT is the built release, by default this checkout. A fixture that exists is never written again.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { PG_DUMP, startCluster } from "../kit/cluster.mjs";
import { belayIn, DUMP, fixtureName, STORES } from "./place.mjs";

const lane = (...attempts) => ({
  agent: "command",
  hooks: true,
  command: ["node", "agent.mjs", JSON.stringify(attempts)],
});
const usage = { send: { type: "usage", id: "a", input_tokens: 1200, output_tokens: 300 } };
const config = {
  project: "shop",
  sandbox: "off",
  approvals: { wait: "0s" },
  lanes: {
    edits: lane([usage, { sh: "echo new > 가격.txt" }, { end: "Edited." }]),
    loops: lane([{ sh: "echo FAIL; false", repeat: 20 }], [{ end: "Fixed." }]),
    asks: lane([{ sh: "git push --force" }, { end: "Pushed." }]),
    down: { agent: "command", command: ["./missing"], breakers: { threshold: 1 } },
    prints: { agent: "command", command: ["printenv", "ONE", "TWO"], env: { ONE: "${HOME}", TWO: "$${x}" } },
  },
};

const checkout = resolve(process.argv[2] ?? join(import.meta.dirname, "../.."));
const { version } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));

for (const engine of ["sqlite", "postgres"]) {
  const file = join(STORES, fixtureName(version, engine));
  if (existsSync(file)) {
    console.log(`Kept ${file}`);
  } else {
    await writeFixture(engine, file);
    console.log(`Wrote ${file}`);
  }
}

async function writeFixture(engine, file) {
  const cluster = engine === "postgres" ? startCluster() : null;
  const folder = mkdtempSync(join(tmpdir(), "belay-fixture-"));
  try {
    const databaseUrl = await cluster?.freshUrl();
    writeProject(folder);
    const expected = useBelay(belayIn(folder, { checkout, databaseUrl }));
    writeFileSync(join(folder, "expected.json"), JSON.stringify(expected));
    if (cluster) writeFileSync(join(folder, DUMP), dumpOf(databaseUrl));

    // The public key is enough to verify the trail.
    rmSync(join(folder, "state/keys/signing.key"));
    // These files are named after the id of the machine that wrote them.
    rmSync(join(folder, "state/machines"), { recursive: true, force: true });
    const members = ["shop", "state", "state-worktrees", "sent.txt", "expected.json", ...(cluster ? [DUMP] : [])];
    mkdirSync(STORES, { recursive: true });
    execFileSync("tar", ["-czf", file, "--owner=0", "--group=0", "-C", folder, ...members]);
  } finally {
    cluster?.remove();
    rmSync(folder, { recursive: true });
  }
}

function writeProject(folder) {
  mkdirSync(join(folder, "shop"));
  writeFileSync(join(folder, "shop/belay.yaml"), JSON.stringify(config, null, 2));
  writeFileSync(join(folder, "shop/가격.txt"), "old\n");
  copyFileSync(join(import.meta.dirname, "../kit/scripted-agent.mjs"), join(folder, "shop/agent.mjs"));
  const commit =
    "git init -q -b main --template= && git add . && git -c user.name=sam -c user.email=sam@example.com commit -qm start";
  execFileSync("sh", ["-c", commit], { cwd: join(folder, "shop"), env: { PATH: process.env.PATH } });
}

/** Leaves work in every state, and gives what stores.test.ts needs to check it and carry it on. */
function useBelay(belay) {
  const [credential] = belay.atTerminal(["approvers", "add", "lead"]).match(/belay_\w{64}/);
  const jobs = {};
  for (const name of Object.keys(config.lanes))
    jobs[name] = belay(["run", "--agent", name, "--no-wait", `The task of ${name}.`]).id;
  belay(["tell", jobs.loops, "Look at the test first."]);
  const unlanded = belay(["run", "--worktree", "--check", "test -e landed", "--", "touch", "landed"]).id;
  const effect = ["effects", "run", "--id", "mail-1", "--grade", "R0", "--", "sh", "-c", "echo sent >> ../sent.txt"];
  belay(effect);
  belay(["breaker", "record-error", "--context", "deploy", "--message", "It timed out."]);
  const queued = belay(["submit", "--key", "nightly", "--", "echo", "later"]).id;

  // A later build must give this job the variables that the release gave to the one that it ran itself.
  const printsLater = belay(["submit", "--agent", "prints", "Print them again."]).id;
  const otherAnswers = { [printsLater]: belay(["status", jobs.prints]).answer };

  // Only what does not change with time.
  const commands = [
    ["audit", "show"],
    ["approvals"],
    ["approvers", "list"],
    ["effects", "list"],
    ["diff", jobs.edits],
    ...["edits", "loops", "asks"].map((name) => ["status", jobs[name]]),
  ];
  const said = commands.map((args) => ({ args, json: belay(args) }));
  return { jobs, unlanded, queued, otherAnswers, credential, effect, said };
}

/** Plain SQL, which any client can load as any user. */
function dumpOf(url) {
  const flags = ["--inserts", "--no-owner", "--no-privileges"];
  const dump = execFileSync(PG_DUMP, [...flags, url], { encoding: "utf8", env: {} });
  // Left out are psql's own commands, the names of this machine's builds, and a setting that older servers lack.
  return dump.replace(/^(\\(un)?restrict |-- Dumped |SET transaction_timeout ).*\n/gm, "");
}
