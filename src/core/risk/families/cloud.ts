import { CHANGES_SETTINGS, irreversible, READS, risky, WORKS } from "../effects.ts";
import { type Entry, type Form, type Handler, HELP, onValues, worksHere } from "../entry.ts";

export const destroysRemote = irreversible("deletes remote resources");
export const changesRemote = risky("may change remote resources");
export const showsSecret = risky("prints a secret");

const REMOVALS =
  "delete*|destroy*|remove*|terminate*|purge*|rm|rb|del|down|*:delete|*:destroy|*:remove|*:reset|*:unset";
const CHANGES =
  "create|update|set|add|put|deploy|apply|run|start|stop|restart|scale|exec|ssh|cp|mv|sync|import|rollback";
const QUERIES =
  "list*|ls|describe*|get|get-*|show|info|status|logs|log|read|cat|view|inspect|whoami|version|help|*:list|*:info";

/** For tools whose verbs say what they do. A verb that is not known to only look is taken to change something. */
export const BY_VERB: readonly Form[] = [
  HELP,
  [`** ${REMOVALS}`, destroysRemote],
  [`** ${CHANGES}`, changesRemote],
  [`** ${QUERIES}`, READS],
  ["", changesRemote],
];

const copiesObjects: Handler = (command) => {
  const [source = "", destination = ""] = command.operands.slice(-2);
  if (destination.includes(":")) return command.has("--delete|-d") ? destroysRemote : changesRemote;
  const pruned =
    command.has("--delete|-d") || !source.includes(":") ? command.touch("delete", [`${destination}/**`]) : [];
  return destination === "-" ? READS : [...command.touch("write", [destination]), ...pruned];
};

export const CLOUD: readonly Entry[] = [
  {
    programs: "aws",
    valued: "--profile|--region|--output|--query|--endpoint-url|--exclude|--include|--acl",
    forms: [
      ["--dryrun|--dry-run|--help", READS],
      ["s3 cp|sync", copiesObjects],
      ["* get-secret-value|get-login-password|get-session-token|export-credentials", showsSecret],
      ["s3api get-object", WORKS],
      [`* ${QUERIES}|head-*|scan|query|tail|filter-log-events|lookup-*|validate-*|wait`, READS],
      ["** help", READS],
      ["ses|sesv2|sns send-*|publish", irreversible("sends a message")],
      [`* ${REMOVALS}|batch-delete-*|deregister-*`, destroysRemote],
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
    forms: [["--dry-run", READS], ["cp|copy|rsync", copiesObjects], ["lsd|lsl|du|size|stat", READS], ...BY_VERB],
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
    programs: "terraform|tofu|terragrunt",
    valued: "-chdir|-out|-var|-var-file|-target",
    chdir: "-chdir",
    forms: [
      ["-help|--help|-version", READS],
      ["** destroy", destroysRemote],
      ["plan", onValues("write", "-out")],
      ["** apply", irreversible("changes or replaces live infrastructure")],
      ["show|output|validate|version|graph|providers", READS],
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
    forms: [["preview|diff|synth|build|package|validate|init|new|local|offline|ls|list", WORKS], ...BY_VERB],
    examples: { write: ["npx cdk synth", "pulumi preview"], ask: ["pulumi up --yes", "cdk destroy", "sls remove"] },
  },
  {
    programs: "ansible|ansible-playbook",
    forms: [
      ["--check|-C|--syntax-check|--list-hosts|--list-tasks", WORKS],
      ["", changesRemote],
    ],
    examples: { write: ["ansible-playbook --check site.yml"], ask: ["ansible-playbook -i prod site.yml"] },
  },
];
