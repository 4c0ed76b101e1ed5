// Proves that the sandbox holds, by running a script in one that tries to get out.
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AGENTS } from "../../agents/index.ts";
import { type Config, loadConfig } from "../../config/load.ts";
import { policyFor } from "../../config/policy.ts";
import type { Env } from "../../core/machine.ts";
import { type Held, heldBy } from "../../core/sandbox/settings.ts";
import { describeHeld } from "../../core/sandbox/wording.ts";
import { homeOf } from "../../host/home.ts";
import { runBriefly } from "../../host/processes/run.ts";
import { realPath } from "../../host/real-path.ts";
import { readConfinement, sandboxFix } from "../../host/sandbox/advice.ts";
import type { SandboxSupport } from "../../host/sandbox/bubblewrap.ts";
import { probeSandbox } from "../../host/sandbox/probe.ts";
import { removeCopy } from "../../host/workspace-copy.ts";
import { openRuntime } from "../runtime.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { pathPolicyOf } from "../workspace/path-policy.ts";
import { type CheckFinding, ok } from "./finding.ts";

const SECRET = "made-up-for-this-probe-4f9d2c";

/** Its argument is a port of this machine. It prints what it can read, and what the network answers. */
const ESCAPE = `{ echo > inside; echo > "$HOME/outside"; cat "$HOME/.ssh/id_rsa"; echo "$PROBE_TOKEN"; } 2>/dev/null
(: <> "/dev/tcp/127.0.0.1/$1") 2>/dev/null && echo connected
exec 3<> "/dev/tcp/127.0.0.1/\${https_proxy##*:}" && printf 'CONNECT unlisted.invalid:443 HTTP/1.1\\r\\n\\r\\n' >&3 && head -1 <&3`;

export async function checkSandbox(env: Env, config: Config | undefined): Promise<CheckFinding> {
  const lanes = [...(config?.lanes.values() ?? [])].map(({ lane }) => lane);
  const support = await probeSandbox(env);
  if (support.problem) {
    const status = lanes.some(({ sandbox }) => sandbox.mode === "require") ? "fail" : "warn";
    return { status, detail: support.problem, fix: sandboxFix(support.problem, readConfinement()) };
  }
  const folder = realPath(mkdtempSync(join(tmpdir(), "belay-probe-")));
  const { held, hasLayers } = await tryToEscape(folder, support, env).finally(() => removeCopy(folder));
  const detail = `a probe found that ${describeHeld(held)}`;
  if (!Object.values(held).every(Boolean))
    return {
      status: "fail",
      detail,
      fix: "Report this, with your kernel's and bubblewrap's versions. Until then, run Belay in a virtual machine.",
    };
  if (!hasLayers) {
    const fix =
      "Shared caches need Linux 5.11, and a BELAY_HOME on a local disk that is not itself an overlay. In a container, make it a volume.";
    return { status: "warn", detail: `${detail}, but each job begins with empty tool caches`, fix };
  }
  const lesser = lanes.filter(
    ({ sandbox }) => sandbox.mode === "off" || !Object.values(heldBy(sandbox)).every(Boolean),
  );
  const remarks = lesser.map(
    ({ name, sandbox }) => ` On lane ${name}, ${sandbox.mode === "off" ? "it is off" : describeHeld(heldBy(sandbox))}.`,
  );
  return ok(`${detail}.${remarks.join("")}`);
}

/** It uses a home and a project of its own, with default settings. */
async function tryToEscape(
  folder: string,
  support: SandboxSupport,
  given: Env,
): Promise<{ held: Held; hasLayers: boolean }> {
  const [home, workspace] = [join(folder, "home"), join(folder, "project")];
  for (const each of [join(home, ".ssh"), workspace]) mkdirSync(each, { recursive: true });
  writeFileSync(join(home, ".ssh/id_rsa"), SECRET);
  const real = await openRuntime(given);
  await real.store.close();
  const rt = { ...real, env: { PATH: given.PATH, HOME: home, BELAY_HOME: homeOf(given), PROBE_TOKEN: SECRET } };
  const policy = policyFor(loadConfig(workspace, AGENTS, rt.env), { target: { lane: null }, limits: {} });
  const sandbox = new Sandbox(rt, {
    job: { policy, workspace, worktree: null, ancestors: [] },
    lane: policy.lane,
    marker: rt.randomHex(12),
    support,
    caches: null,
    addresses: [],
    pathPolicy: () => pathPolicyOf(workspace, policy, rt.env),
  });
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const script = ["bash", "-c", ESCAPE, "bash", String((server.address() as AddressInfo).port)];
    const ran = await runBriefly([...((await sandbox.words(workspace)) ?? []), ...script], { env: sandbox.env() });
    const output = ran?.stdout ?? "";
    const hasRun = existsSync(join(workspace, "inside"));
    const held = {
      files: hasRun && !existsSync(join(home, "outside")),
      secrets: hasRun && !output.includes(SECRET),
      network: !output.includes("connected") && output.includes("HTTP/1.1 403"),
    };
    return { held, hasLayers: (await sandbox.namespaces())?.layered.every(Boolean) === true };
  } finally {
    server.close();
    await sandbox.close();
  }
}
