import { deletesByVerb } from "../deleting-verbs.ts";
import { all, type Entry, type Form, HELP, runsScriptIn } from "../entry.ts";
import { irreversible, READS, RUNS_CODE, risky, WORKS } from "../impacts.ts";
import { byConvention } from "../unknown.ts";
import { showsSecret } from "./cloud.ts";

const changesSecrets = risky("changes stored secrets");
const deletesSecrets = irreversible("deletes stored secrets", "data");

/** Hands secrets to another command without printing them, as in `op run -- npm test`. */
const RUNS_WITH_SECRETS: Form = ["run|exec", all(byConvention, runsScriptIn("-c|--command"))];
const OTHER_VERBS: Form = ["", all(byConvention, (command) => deletesByVerb(command))];

/** Password managers and credential helpers. What they print stays in the agent's conversation and its logs. */
export const SECRETS: readonly Entry[] = [
  {
    programs: "pass|gopass|passage",
    ofSystem: true,
    forms: [
      HELP,
      ["$", READS],
      ["ls|list|find|search|help|version", READS],
      ["rm|remove|delete", deletesSecrets],
      ["init|insert|add|edit|generate|mv|rename|cp|copy|git|sync", changesSecrets],
      // `pass NAME` is `pass show NAME`.
      ["", showsSecret],
    ],
    examples: { read: ["pass ls work"], ask: ["pass work/token", "gopass show -o a", "pass rm -f a"] },
  },
  {
    programs: "op",
    valued: "--account|--vault|--format|--env-file",
    forms: [
      HELP,
      ["run --no-masking", all(showsSecret, byConvention)],
      RUNS_WITH_SECRETS,
      ["read|inject|signin", showsSecret],
      ["item|items|document get|share", showsSecret],
      ["get item|document|totp", showsSecret],
      ["whoami", READS],
      ["* list|ls|get", READS],
      ["* create|edit|move", changesSecrets],
      OTHER_VERBS,
    ],
    examples: {
      read: ["op vault list"],
      write: ["op run --env-file .env -- npm test"],
      ask: ["op read op://a/b/password", "op vault delete a", "op run -- npm publish"],
    },
  },
  {
    programs: "bw|bws|rbw|lpass|keepassxc-cli|dcli|secret-tool|keyring|chamber|aws-vault|envchain|teller|berglas",
    forms: [
      HELP,
      RUNS_WITH_SECRETS,
      ["get|show|export|unlock|lookup|read|env|access|password|p|note|otp|code|clip|attachment-export", showsSecret],
      // These listings hold the values too.
      ["list items", showsSecret],
      ["secret get|list", showsSecret],
      ["search --all|--unlock", showsSecret],
      ["list|ls|status", READS],
      ["set|store|write|edit|create|add", changesSecrets],
      ["clear", deletesSecrets],
      OTHER_VERBS,
    ],
    examples: {
      read: ["lpass ls", "bw status"],
      write: ["chamber exec app -- npm test"],
      ask: ["bw get password a", "secret-tool lookup service a", "aws-vault exec prod -- aws s3 rb s3://a"],
    },
  },
  {
    programs: "doppler|infisical",
    valued: "-p|-c|--project|--config|--env|--path|--command",
    forms: [
      HELP,
      ["run", all(byConvention, runsScriptIn("--command"))],
      ["secrets --only-names", READS],
      ["secrets delete", deletesSecrets],
      ["secrets set|upload", changesSecrets],
      ["secrets|export", showsSecret],
      ["configure get token", showsSecret],
      OTHER_VERBS,
    ],
    examples: {
      read: ["doppler secrets --only-names"],
      write: ["doppler run -c dev -- npm test"],
      ask: ["doppler secrets download --no-file", "infisical export"],
    },
  },
  {
    programs: "sops|ansible-vault|systemd-creds",
    forms: [
      HELP,
      ["-d|--decrypt !-i|--in-place|--output", showsSecret],
      ["view|cat|decrypt !-i|--in-place|--output", showsSecret],
      ["exec-env|exec-file", (command) => [...RUNS_CODE, ...command.script(command.operands[2] ?? "")]],
    ],
    examples: { write: ["sops -e a.yaml"], ask: ["sops -d secrets.enc.yaml", "ansible-vault view vault.yml"] },
  },
  {
    programs: "git credential|git-credential|docker-credential",
    valued: "--file",
    forms: [
      ["fill|get", showsSecret],
      ["approve|reject|store|erase", changesSecrets],
      ["", WORKS],
    ],
    examples: {
      write: ["docker-credential-pass list"],
      ask: ["git credential fill", "git credential-store get", "docker-credential-desktop get"],
    },
  },
  {
    programs: "security",
    ofSystem: true,
    forms: [
      ["find-*-password -w|-g", showsSecret],
      ["dump-keychain|export", showsSecret],
      ["find-*|list-keychains|show-keychain-info|verify-cert !-s", READS],
      ["", risky("changes or reads a keychain")],
    ],
    examples: { read: ["security find-identity -v"], ask: ["security find-generic-password -s a -w"] },
  },
  {
    programs: "kwallet-query",
    forms: [["-r|--read-password", showsSecret]],
    examples: { ask: ["kwallet-query -r a kdewallet"] },
  },
];
