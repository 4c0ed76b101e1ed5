import type { AuditEntry, Keyring } from "../../core/audit/chain.ts";
import { BelayError } from "../../core/errors.ts";
import { clip, plural } from "../../core/text.ts";
import { readIfPresent } from "../../host/files.ts";
import { homeOf, prepareHome } from "../../host/home.ts";
import { HomeKeys, keyringOf } from "../../host/keys.ts";
import { readLines } from "../../host/read-lines.ts";
import { readEntries } from "../../store/audit.ts";
import { publishedKeys } from "../../store/public-keys.ts";
import { exportTrail, verifyExport, verifyStore } from "../../supervisor/audit/trail.ts";
import { resolveJob } from "../../supervisor/find-job.ts";
import { inProject } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import type { JsonOption } from "../options.ts";
import { out, print, printJson, printJsonList, printPaced, safe, table } from "../view/terminal.ts";

export function show(job: string | undefined, { json }: JsonOption): Promise<void> {
  return inProject(async (rt, { name }) => {
    const only = job === undefined ? undefined : { chain: (await resolveJob(rt, name, job)).id, seq: 0 };
    const each = (use: (entry: AuditEntry) => Promise<void>): Promise<void> =>
      rt.store.readOnce(async (tx) => {
        for await (const entry of readEntries(tx, name, only)) await use(entry);
      });
    await (json ? printJsonList("entries", (add) => each((entry) => add(JSON.stringify(entry)))) : each(printEntry));
  });
}

function printEntry({ chain, seq, at, event: { type, ...fields } }: AuditEntry): Promise<void> {
  return printPaced(
    `${out.dim(safe(`${at} ${chain} ${String(seq).padStart(4)}`))} ${safe(`${type} ${clip(JSON.stringify(fields), 400)}`)}`,
  );
}

export function exportAll({ json }: JsonOption): Promise<void> {
  return inProject((rt, { name }) =>
    json ? printJsonList("lines", (add) => exportTrail(rt, name, add)) : exportTrail(rt, name, printPaced),
  );
}

export async function verify(
  file: string | undefined,
  { json, key: keyFiles }: JsonOption & { key?: string[] },
): Promise<void> {
  const keyring: Keyring = keyFiles ? keyringOf(keyFiles.map(readKey)) : new HomeKeys(homeOf(process.env));
  const result = await (file === undefined
    ? inProject((rt, { name }) => verifyStore(rt.store, name, keyring))
    : verifyExport(readLines(file), keyring));
  const ok = result.problems.length === 0;
  if (json) printJson({ ok, ...result });
  else if (ok)
    print(`The audit trail is whole: ${plural(result.chains, "chain")}, ${result.entries} entries, all sealed.`);
  else
    print(["The audit trail does not verify:", ...result.problems.map((problem) => `  ${safe(problem)}`)].join("\n"));
  process.exitCode = ok ? EXIT.done : EXIT.failed;
}

function readKey(file: string): { pem: string; file: string } {
  const pem = readIfPresent(file);
  if (pem !== null) return { pem, file };
  throw new BelayError(
    "bad_input",
    `There is no key at ${file}. \`belay audit key\` prints it on the machine that made the trail.`,
  );
}

export function key({ json }: JsonOption): void {
  const home = homeOf(process.env);
  prepareHome(home);
  const { name, pem, file } = new HomeKeys(home).publicKey();
  if (json) printJson({ name, file, public_key: pem });
  else print(pem.trimEnd());
}

/** With no names, it only lists the keys that hosts have published. */
export function trust(names: readonly string[], { json }: JsonOption): Promise<void> {
  return inProject(async (rt) => {
    const own = new HomeKeys(homeOf(process.env));
    const published = await rt.store.read(publishedKeys);
    for (const name of names) {
      const found = published.find((each) => each.name === name);
      if (!found)
        throw new BelayError("bad_usage", `No host has published a key ${name}. \`belay audit trust\` lists them.`);
      own.trust(found);
    }
    const keys = published.map(({ name, host }) => ({ name, host, trusted: own.trusts(name) }));
    if (json) return printJson({ keys });
    if (keys.length === 0) return print("Only the hosts of a fleet publish their keys, and this store has none.");
    const rows = keys.map(({ name, host, trusted }) => [safe(name), trusted ? "yes" : "no", safe(host)]);
    print(table([["KEY", "TRUSTED", "SAYS IT IS"].map(out.dim), ...rows]));
    if (keys.some(({ trusted }) => !trusted))
      print("Compare a key with the one that its host's worker prints as it starts. Then: belay audit trust KEY");
  });
}
