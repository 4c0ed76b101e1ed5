import type { Command } from "commander";
import { JOB, parentCommand, repeated, subcommand } from "../options.ts";

export function auditCommands(belay: Command): void {
  const load = (): Promise<typeof import("../commands/audit.ts")> => import("../commands/audit.ts");
  const audit = parentCommand(belay, "audit", "read, export and verify the audit trail", "belay audit verify");
  subcommand(audit, "show", "print the audit entries of one job, or of the whole project", "belay audit show last")
    .argument("[job]", JOB)
    .action(async (job, options) => (await load()).show(job, options));
  subcommand(
    audit,
    "export",
    "print the project's audit trail as JSON Lines",
    "belay audit export > audit.jsonl",
  ).action(async (options) => (await load()).exportAll(options));
  subcommand(
    audit,
    "verify",
    "check that the audit trail has not been altered",
    "belay audit verify audit.jsonl --key belay.pub",
  )
    .argument("[file]", "a file from `belay audit export` (default: the trail in the store)")
    .option("--key <file>", "trust only the public key in this file; may be repeated", repeated)
    .action(async (file, options) => (await load()).verify(file, options));
  subcommand(
    audit,
    "trust",
    "list the signing keys of the hosts that share the store, or trust some of them",
    "belay audit trust ed25519-3f9a1c2e5b7d9f01",
  )
    .argument("[key...]", "the names of the keys to trust; give none to list them")
    .action(async (names, options) => (await load()).trust(names, options));
  subcommand(
    audit,
    "key",
    "print the public key that verifies what this machine has signed",
    "belay audit key > belay.pub",
  ).action(async (options) => (await load()).key(options));
}
