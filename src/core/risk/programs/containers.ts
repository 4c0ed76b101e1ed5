import type { Scope } from "../../shell/scope.ts";
import { isKnown } from "../../shell/text.ts";
import { all, type Entry, type Handler, HELP, type Invocation, like, onValues } from "../entry.ts";
import { irreversible, type Leaf, READS, RUNS_CODE, risky, WORKS, withoutImpacts } from "../impacts.ts";
import { IN_CONTAINER } from "./processes.ts";

const dropsVolumes = irreversible("deletes volumes and the data in them", "data");
const removes = risky("stops or removes containers or images that may not be this job's");
const publishes = irreversible("publishes an image", "release");

/** Options of `docker run` that give the container nothing of the host's. Any other option may. */
const SEALED_VALUED =
  "-e|-u|-w|-p|-l|-m|-h|--env|--env-file|--user|--workdir|--publish|--name|--network|--net|--platform|--entrypoint|" +
  "--label|--memory|--cpus|--gpus|--restart|--add-host|--hostname|--shm-size|--pull|--tmpfs|--cap-drop|--ulimit|" +
  "--pids-limit|--dns|--expose|--stop-timeout|--memory-swap";
const SEALED_FLAG =
  /^(-[itdqP]+|--(rm|interactive|tty|detach|init|quiet|read-only|publish-all|no-healthcheck)(=\w+)?)$/;
const OPENING_VALUED =
  "-v|--volume|--mount|--volumes-from|--cap-add|--device|--pid|--ipc|--uts|--userns|--cgroupns|--security-opt|--group-add";

const mounts: Handler = (command) =>
  command.values("-v|--volume|--mount").flatMap((mount) => {
    const source = /(?:^|,)(?:source|src)=([^,]*)/.exec(mount)?.[1] ?? mount.split(":")[0] ?? "";
    return /^[./]/.test(source) ? command.touch(/[:,](ro|readonly)\b/.test(mount) ? "search" : "write", [source]) : [];
  });

function inside(command: Invocation): { scope: Scope } {
  return { scope: command.scope.exporting([[IN_CONTAINER, "yes"]]) };
}

/** A container often has the workspace mounted, so its command is judged as though it ran here. */
const runsInContainer: Handler = (command) =>
  command.run([...command.values("--entrypoint"), ...command.from(1)], inside(command));

/** Whether the container has no mount, device, privilege or namespace of the host's. */
function isSealed(command: Invocation): boolean {
  const valued = SEALED_VALUED.split("|");
  const options = command.words.slice(0, command.words.length - command.from(0).length);
  for (let at = 0; at < options.length; at++) {
    const option = options[at] ?? "";
    if (valued.includes(option)) at++;
    else if (!SEALED_FLAG.test(option) && !valued.includes(nameOf(option))) return false;
  }
  const isShared = (network: string): boolean => !isKnown(network) || /^(host$|container:|ns:)/.test(network);
  // An unresolved word in the place of the image may be further options.
  const [image = ""] = command.operands;
  return isKnown(image.slice(0, 1)) && !command.values("--network|--net").some(isShared);
}

/** The name of an option whose value is attached, as in `--name=a` and `-p80:80`. */
function nameOf(option: string): string {
  return option.startsWith("--") ? (option.split("=")[0] ?? "") : option.slice(0, 2);
}

function staysInContainer(impact: Leaf): boolean {
  return impact.type === "path" || impact.type === "rewind" || (impact.type === "hazard" && impact.stake === "machine");
}

const runsNewContainer: Handler = (command) => {
  const impacts = runsInContainer(command);
  return isSealed(command) ? withoutImpacts(impacts, staysInContainer) : impacts;
};

export const CONTAINERS: readonly Entry[] = [
  {
    programs: "docker|podman|nerdctl",
    valued: "-H|-c|--host|--context|--config|--log-level",
    optionsEndAt: 0,
    forms: [
      ["compose", like("docker-compose")],
      ["container|image|buildx", like("docker -")],
      ["", (command) => command.as("docker -", command.from(0)) ?? RUNS_CODE],
    ],
    examples: { read: ["docker container ls", "docker --context prod ps"], ask: ["docker image prune -a"] },
  },
  {
    programs: "docker -",
    forms: [
      ["exec", like("docker exec")],
      ["run|create", like("docker run")],
      HELP,
      ["ps|ls|list|images|logs|inspect|top|stats|port|diff|history|events|search|info|version", READS],
      ["volume|network|system|context|service|stack|node|manifest ls|list|inspect|df|info|ps|logs|show", READS],
      ["volume rm|remove|prune", dropsVolumes],
      ["system prune", irreversible("deletes unused containers, images and perhaps volumes, of every project")],
      ["push", publishes],
      ["--push", publishes],
      ["rm|rmi|remove|prune|kill|stop|restart|pause", removes],
      ["* rm|remove|prune", removes],
      ["stack|service deploy|update|create", risky("deploys to a cluster", "release")],
      ["login|logout|swarm|stack|service|node|context", risky("changes a cluster or settings outside the workspace")],
      ["cp", all(WORKS, (command) => command.touch("write", command.operands.slice(2)))],
      ["", WORKS],
    ],
    examples: {
      read: ["docker volume ls", "docker logs -f a"],
      write: ["docker build -t a ."],
      ask: ["docker rm -f $(docker ps -aq)", "docker volume rm a", "docker buildx build --push ."],
    },
  },
  {
    programs: "docker exec",
    valued: "-e|-u|-w|--env|--env-file|--user|--workdir|--index",
    optionsEndAt: 0,
    forms: [["", runsInContainer]],
    examples: {
      read: ["docker exec a ls /app"],
      write: ["docker exec -it a npm test"],
      ask: ["docker exec -u postgres db psql -c 'DROP TABLE a'"],
    },
  },
  {
    programs: "docker run",
    valued: `${SEALED_VALUED}|${OPENING_VALUED}`,
    optionsEndAt: 0,
    forms: [["", all(RUNS_CODE, mounts, runsNewContainer)]],
    examples: {
      write: ['docker run --rm -v "$PWD":/app -w /app node:20 npm test', "docker run --rm alpine apk add make"],
      ask: ["docker run -v /:/host alpine ls", "docker run --rm node npm publish"],
    },
  },
  // A service's mounts are in its Compose file, where Belay does not look.
  {
    programs: "docker-compose run",
    valued: `${SEALED_VALUED}|${OPENING_VALUED}`,
    optionsEndAt: 0,
    forms: [["", all(RUNS_CODE, mounts, runsInContainer)]],
    examples: { write: ["docker compose run --rm web npm test"], ask: ["docker compose run --rm web rm -rf /data"] },
  },
  {
    programs: "docker-compose|podman-compose",
    valued: "-f|-p|-o|--file|--project-name|--profile|--env-file|--project-directory|--output",
    forms: [
      ["exec", like("docker exec")],
      ["run", like("docker-compose run")],
      ["--dry-run|--help", READS],
      ["ps|ls|logs|config|images|top|port|version", onValues("write", "-o|--output")],
      ["down|rm -v|--volumes", dropsVolumes],
      ["push", publishes],
      ["", WORKS],
    ],
    examples: {
      read: ["docker compose -f a.yml ps"],
      write: ["docker compose up -d", "docker compose down"],
      ask: ["docker-compose down -v", "docker compose exec -T web rails db:drop"],
    },
  },
];
