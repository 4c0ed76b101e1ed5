import type { Command } from "commander";
import { commandGroup, JOB, repeated, subcommand } from "../options.ts";

export function auditCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/audit.ts")> => import("../commands/audit.ts");
  const audit = commandGroup(belay, "audit", "read, export and verify the audit trail", "belay audit verify");
  subcommand(audit, "show", "print the entries of a job, or of the project", "belay audit show last")
    .argument("[job]", JOB)
    .action(async (job, options) => (await load()).show(job, options));
  subcommand(audit, "export", "print the project's trail as JSON Lines", "belay audit export > audit.jsonl").action(
    async (options) => (await load()).exportAll(options),
  );
  subcommand(audit, "verify", "check the store, or an export", "belay audit verify audit.jsonl --key belay.pub")
    .argument("[file]", "an export")
    .option("--key <file>", "trust only this public key; may be repeated", repeated)
    .action(async (file, options) => (await load()).verify(file, options));
  subcommand(
    audit,
    "trust",
    "list the keys of a fleet's hosts, or trust those named",
    "belay audit trust ed25519-3f9a1c2e5b7d9f01",
  )
    .argument("[key...]")
    .action(async (names, options) => (await load()).trust(names, options));
  subcommand(
    audit,
    "key",
    "print the public key that verifies this machine's seals",
    "belay audit key > belay.pub",
  ).action(async (options) => (await load()).key(options));
}
