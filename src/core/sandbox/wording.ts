// What Belay says of a sandbox.
import type { Held, SandboxReport } from "./settings.ts";

/** As in "files and secrets are held; the network is not". */
export function describeHeld(held: Held): string {
  const names = { files: "files", secrets: "secrets", network: "the network" };
  const keys = ["files", "secrets", "network"] as const;
  const phrase = (isHeld: boolean): string | null => {
    const parts = keys.filter((key) => held[key] === isHeld).map((key) => names[key]);
    if (parts.length === 0) return null;
    const subject = parts.join(", ").replace(/, ([^,]*)$/, " and $1");
    return `${subject} ${subject === names.network ? "is" : "are"}`;
  };
  const [yes, no] = [phrase(true), phrase(false)];
  if (!yes) return `only Belay's own files are held; ${no} not`;
  return no ? `${yes} held; ${no} not` : `${yes} held`;
}

/** The sentence that ends a run's first line. */
export function describeSandbox(launch: {
  sandboxed: boolean;
  sandbox?: ({ by: SandboxReport["by"] } & Held) | null | undefined;
  unsandboxed_because: string | null;
}): string {
  const { sandboxed, sandbox, unsandboxed_because: why } = launch;
  if (!sandbox) return sandboxed ? "Sandboxed." : `Not sandboxed: ${why}.`;
  if (sandbox.by === "belay") return `Sandboxed: ${describeHeld(sandbox)}.`;
  return `In the agent's own sandbox, since ${why}: for its commands ${describeHeld(sandbox)}. Checks are not sandboxed.`;
}

/** The line of belay.yaml that would give these. A port of this machine is written `localhost:PORT`. */
export function settingsToAdmit(refused: readonly string[], env: readonly string[] = []): string {
  const ports = refused.flatMap((each) => /^localhost:(\d+)$/.exec(each)?.[1] ?? []);
  const hosts = refused
    .filter((each) => !each.startsWith("localhost:"))
    .map((host) => (host.startsWith("[") ? `"${host}"` : host));
  const lists = Object.entries({ hosts, ports, env }).filter(([, items]) => items.length > 0);
  return `sandbox: { ${lists.map(([key, items]) => `${key}: [${items.join(", ")}]`).join(", ")} }`;
}

/** For a person: what the sandbox kept from a job. The settings are one line, since a file can have only one `sandbox`. */
export function describeLacks(hosts: readonly string[], variables: readonly string[]): string[] {
  const deeds = [
    hosts.length > 0 && `refused ${hosts.join(", ")}`,
    variables.length > 0 && `hid ${variables.join(", ")}, which the project mentions`,
  ].filter(Boolean);
  if (deeds.length === 0) return [];
  return [
    `The sandbox ${deeds.join(", and ")}. To allow that, add to belay.yaml: ${settingsToAdmit(hosts, variables)}`,
  ];
}
