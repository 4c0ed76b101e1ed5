// Writes this release's fixture: a small project, its Belay home, and what the commands said of them. Run it once, for a release.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { importSource } from "../../bench/bundle.mjs";
import { belayIn, STORES } from "./place.mjs";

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
  },
};

const folder = mkdtempSync(join(tmpdir(), "belay-fixture-"));
const belay = belayIn(folder);
mkdirSync(join(folder, "shop"));
writeFileSync(join(folder, "shop/belay.yaml"), JSON.stringify(config, null, 2));
writeFileSync(join(folder, "shop/가격.txt"), "old\n");
copyFileSync(join(import.meta.dirname, "../kit/scripted-agent.mjs"), join(folder, "shop/agent.mjs"));

// The command would need a terminal for this.
const { addApprover, openRuntime } = await importSource({
  addApprover: "supervisor/approvals/approvers.ts",
  openRuntime: "supervisor/runtime.ts",
});
const rt = await openRuntime({ BELAY_HOME: join(folder, "state") });
const credential = await addApprover(
  rt,
  "shop",
  { name: "lead", right: "approver", maxGrade: "R2", projects: null },
  null,
);
await rt.store.close();

const jobs = Object.fromEntries(
  Object.keys(config.lanes).map((name) => [
    name,
    belay(["run", "--agent", name, "--no-wait", `The task of ${name}.`]).id,
  ]),
);
const effect = ["effects", "run", "--id", "mail-1", "--grade", "R0", "--", "sh", "-c", "echo sent >> ../sent.txt"];
belay(effect);
belay(["breaker", "record-error", "--context", "deploy", "--message", "It timed out."]);
const queued = belay(["submit", "--key", "nightly", "--", "echo", "later"]).id;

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
writeFileSync(join(folder, "expected.json"), JSON.stringify({ jobs, queued, credential, effect, said }));

// The public key is enough to verify the trail.
rmSync(join(folder, "state/keys/signing.key"));
const { version } = JSON.parse(readFileSync(join(import.meta.dirname, "../../package.json"), "utf8"));
mkdirSync(STORES, { recursive: true });
execFileSync("tar", [
  "-czf",
  join(STORES, `${version}.tar.gz`),
  "--owner=0",
  "--group=0",
  "-C",
  folder,
  "shop",
  "state",
  "sent.txt",
  "expected.json",
]);
rmSync(folder, { recursive: true });
