import { isKnown } from "../../shell/text.ts";
import {
  all,
  type Entry,
  type Form,
  type Handler,
  HELP,
  type Invocation,
  like,
  onValues,
  worksHere,
} from "../entry.ts";
import { CHANGES_SETTINGS, irreversible, READS, risky, WORKS } from "../impacts.ts";

export const destroysRemote = irreversible("deletes remote resources", "data");
export const changesRemote = risky("may change remote resources");
export const deploysRemote = risky("deploys or uploads to remote resources", "release");
export const showsSecret = risky("prints a secret");

export const REMOVALS =
  "delete*|destroy*|remove*|terminate*|purge*|rm|rb|del|down|*:delete|*:destroy|*:remove|*:reset|*:unset";
const DEPLOYS = "deploy|apply|up|publish|push|promote|rollback|sync|upload|upload-*";
const CHANGES =
  "create|update|set|add|put|run|start|stop|restart|scale|exec|ssh|cp|mv|import|reset|unset|enable|disable|move|" +
  "copy|copyto|moveto|resize|revoke|patch|write|deallocate|suspend|cancel|invoke|restore|rotate";
const QUERIES =
  "list*|ls|describe*|get|get-*|show|info|status|logs|log|read|cat|view|inspect|whoami|version|help|*:list|*:info|" +
  "show-*|check|check-*|validate|validate-*|verify|search|search-*|exists|diff|history|events|members|doctor|" +
  "lookup|retrieve|completion|what-if|wait|tail|head|top|stat|du|tree|*:get|*:log|*:status";

/** For tools whose verbs say what they do. A verb that is not known to only look is taken to change something. */
export const BY_VERB: readonly Form[] = [
  HELP,
  // With no subcommand they print their help.
  ["$", READS],
  ["help", READS],
  [`** ${REMOVALS}`, destroysRemote],
  [`** ${DEPLOYS}`, deploysRemote],
  [`** ${CHANGES}`, changesRemote],
  [`** ${QUERIES}`, READS],
  ["", changesRemote],
];

const isRemote = (operand: string): boolean => operand.includes(":");

/** The paths start at operand `first`. `prunes` is for a command that deletes what the source lacks without being told to. */
export function copiesObjects(first: number, prunes = false): Handler {
  return (command) => {
    const [source = "", destination = ""] = pathsOf(command, first).slice(-2);
    const deletes = prunes || command.has("--delete|-d|--delete-unmatched-destination-objects");
    if (isRemote(destination) || !isKnown(destination.slice(0, 1))) return deletes ? destroysRemote : deploysRemote;
    const pruned = deletes || !isRemote(source) ? command.touch("delete", [`${destination}/**`]) : [];
    return destination === "-" ? READS : [...command.touch("write", [destination]), ...pruned];
  };
}

/** Leaves out the values of options at the end, as in `rclone copy a remote:b --transfers 4`. */
function pathsOf({ operands, words }: Invocation, first: number): string[] {
  const paths = operands.slice(first);
  for (let at = words.length - 1; at > 0 && paths.length > 2; at--) {
    const word = words[at] ?? "";
    if (word !== paths.at(-1)) continue;
    if (isRemote(word) || !words[at - 1]?.startsWith("-")) break;
    paths.pop();
  }
  return paths;
}

const DOWNLOAD_TARGET = "-f|-d|--file|--destination|--dest|--path|--download-dir";
const downloads = all(WORKS, onValues("write", DOWNLOAD_TARGET));

const AWS_QUERIES =
  "head-*|scan|query|filter-log-events|lookup-*|batch-get-*|simulate-*|estimate-*|presign|select-object-content|" +
  "test-dns-answer|test-event-pattern|test-metric-filter|test-render-template|start-query|discover-instances";
const AWS_DEPLOYS = "deploy|update-function-code|update-service|create-deployment|update-stack|create-stack|publish-*";

export const CLOUD: readonly Entry[] = [
  {
    programs: "aws",
    valued: "--profile|--region|--output|--query|--endpoint-url|--exclude|--include|--acl",
    forms: [
      ["--dryrun|--dry-run|--help", READS],
      ["$", READS],
      ["s3 cp|sync", copiesObjects(2)],
      ["* get-secret-value|get-login-password|get-session-token|export-credentials", showsSecret],
      ["ssm get-parameter* --with-decryption", showsSecret],
      ["configure get *secret*|*token", showsSecret],
      ["s3api get-object", WORKS],
      [`* ${QUERIES}|${AWS_QUERIES}`, READS],
      ["** help", READS],
      ["ses|sesv2|sns send-*|publish", irreversible("sends a message")],
      [`* ${REMOVALS}|batch-delete-*|deregister-*`, destroysRemote],
      [`* ${AWS_DEPLOYS}`, deploysRemote],
      ["", changesRemote],
    ],
    examples: {
      read: [
        "aws --profile prod ec2 describe-instances",
        "aws s3 rm s3://a --recursive --dryrun",
        "aws sts get-caller-identity",
      ],
      write: ["aws s3 cp s3://a/b.csv data/"],
      ask: [
        "aws s3 rb s3://a --force",
        "aws s3 sync dist s3://a --delete",
        "aws lambda invoke --function-name list out",
      ],
    },
  },
  {
    programs: "gsutil|rclone|s3cmd|azcopy",
    forms: [
      ["--dry-run", READS],
      ["config show|dump", showsSecret],
      ["cp|copy|copyto|rsync|get", copiesObjects(1)],
      ["sync", copiesObjects(1, true)],
      ["ls|lsd|lsl|lsf|lsjson|la|size|about|ncdu|check|cryptcheck|checksum|hash|hashsum|md5sum|sha1sum", READS],
      ...BY_VERB,
    ],
    examples: {
      read: ["gsutil ls gs://a"],
      write: ["rclone copy remote:a data"],
      ask: ["gsutil -m rm -r gs://a", "rclone sync . remote:a"],
    },
  },
  {
    programs: "gcloud|az|doctl|hcloud|linode-cli|oci|openstack|eksctl|bq|vault|consul|nomad",
    valued: "-n|-g|--name|--project|--resource-group",
    forms: [
      ["storage cp|rsync", copiesObjects(2)],
      ["keyvault secret show|download", showsSecret],
      ["storage account keys|show-connection-string", showsSecret],
      ["storage blob|file|fs download|download-batch", like("cloud download", 2)],
      ["os object get|bulk-download", like("cloud download", 2)],
      ["print token", showsSecret],
      ["read secret/*|kv/*|*/creds/*", showsSecret],
      ["job plan", READS],
      ["bicep build|lint|format|decompile", worksHere],
      ["** access|print-*-token|get-access-token", showsSecret],
      ["kv|secret get", showsSecret],
      ["** get-credentials", CHANGES_SETTINGS],
      ["run services|jobs|revisions list|describe", READS],
      ...BY_VERB,
    ],
    examples: {
      read: ["gcloud compute instances list", "az vm show -n delete"],
      ask: ["gcloud sql instances delete a", "az group create -n list", "gcloud run deploy logs"],
    },
  },
  {
    programs: "cloud download",
    valued: DOWNLOAD_TARGET,
    forms: [["", downloads]],
    examples: { write: ["az storage blob download -n a -f a.csv"], ask: ["az storage blob download -n a -f ~/a.csv"] },
  },
  {
    programs: "terraform|tofu|terragrunt",
    valued: "-chdir|-out|-var|-var-file|-target",
    chdir: "-chdir",
    forms: [
      ["-help|--help|-version", READS],
      ["** destroy", destroysRemote],
      ["plan", onValues("write", "-out")],
      ["** apply", irreversible("changes or replaces live infrastructure", "release")],
      ["$", READS],
      ["show|output|validate|version|graph|providers|metadata", READS],
      ["state|workspace list|show|pull", READS],
      ["fmt -check", READS],
      ["init|fmt|get", worksHere],
      ["workspace select|new", WORKS],
      ["", changesRemote],
    ],
    examples: {
      read: ["terraform plan -destroy", "terraform state list"],
      write: ["terraform init", "terraform plan -out=a"],
      ask: ["terraform -chdir=infra apply", "tofu state rm a.b"],
    },
  },
  {
    programs: "pulumi|cdk|cdktf|sam|serverless|sls|sst",
    forms: [
      ["--show-secrets", showsSecret],
      ["preview|diff|synth|build|package|validate|init|new|local|offline|ls|list|print|about", WORKS],
      ["stack output", READS],
      ...BY_VERB,
    ],
    examples: { write: ["npx cdk synth", "pulumi preview"], ask: ["pulumi up --yes", "cdk destroy", "sls remove"] },
  },
  {
    programs: "ansible|ansible-playbook",
    forms: [
      ["--check|-C|--syntax-check|--list-hosts|--list-tasks", WORKS],
      ["", deploysRemote],
    ],
    examples: { write: ["ansible-playbook --check site.yml"], ask: ["ansible-playbook -i prod site.yml"] },
  },
];
