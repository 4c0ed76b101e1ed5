import { type Entry, type Handler, HELP, remotely } from "../entry.ts";
import { CHANGES_SETTINGS, irreversible, READS, WORKS } from "../impacts.ts";
import {
  BY_VERB,
  changesRemote,
  copiesObjects,
  deploysRemote,
  destroysRemote,
  REMOVALS,
  showsSecret,
} from "./cloud.ts";

const execInPod: Handler = (command) => remotely(command.run(command.afterDashes() ?? command.from(2)));

export const CLUSTERS: readonly Entry[] = [
  {
    programs: "kubectl|oc",
    valued:
      "-n|-o|-l|-c|-s|--namespace|--context|--kubeconfig|--cluster|--user|--server|--as|--output|--selector|--container",
    forms: [
      HELP,
      ["exec", execInPod],
      ["--dry-run", READS],
      ["$", READS],
      ["config view --raw", showsSecret],
      ["get secret|secrets|secret/* -o|--output", showsSecret],
      [
        "get|describe|logs|top|explain|diff|events|wait|version|cluster-info|api-resources|api-versions|kustomize|help|options|completion",
        READS,
      ],
      ["config|rollout|auth view|get-*|current-context|status|history|can-i|whoami", READS],
      ["config", CHANGES_SETTINGS],
      ["cp", copiesObjects(1)],
      ["krew|plugin list|search|info", READS],
      ["port-forward|proxy", WORKS],
      ["delete|drain", destroysRemote],
      ["apply|replace|rollout|set", deploysRemote],
      ["", changesRemote],
    ],
    examples: {
      read: ["kubectl -n delete get pods", "kubectl delete pod a --dry-run=client", "kubectl exec a -- ls /data"],
      ask: [
        "kubectl apply -f a.yaml --dry-run=none",
        "kubectl exec -it a -- rm -rf data",
        "kubectl scale deploy a --replicas=0",
      ],
    },
  },
  {
    programs: "helm",
    valued: "-n|-f|--namespace|--kube-context|--kubeconfig|--values|--set",
    forms: [
      ["--dry-run|--help", READS],
      ["template !--output-dir", READS],
      ["list|ls|status|get|history|show|search|lint|diff|version|env|help|verify|inspect|completion", READS],
      ["$", READS],
      ["repo|plugin list|ls", READS],
      ["template|create|package|pull|dependency|dep|repo", WORKS],
      ["uninstall|delete|del|un", destroysRemote],
      ["install|upgrade|rollback|push", deploysRemote],
      ["", changesRemote],
    ],
    examples: {
      read: ["helm upgrade a . --dry-run", "helm list -A"],
      write: ["helm dep update"],
      ask: ["helm upgrade --install a ."],
    },
  },
  {
    programs: "argocd|flux",
    forms: BY_VERB,
    examples: { read: ["flux check"], ask: ["argocd app sync a"] },
  },
  // A project's test scripts make and remove these as they go, which is neither a deployment nor a loss of data.
  {
    programs: "minikube|kind|k3d|vagrant",
    forms: [
      HELP,
      [`** ${REMOVALS}`, irreversible("deletes a local cluster or virtual machine")],
      ["up", changesRemote],
      ["ip|global-status|ssh-config", READS],
      ...BY_VERB,
    ],
    examples: { read: ["kind get clusters"], ask: ["minikube delete --all", "vagrant destroy -f"] },
  },
];
