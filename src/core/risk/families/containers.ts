import { irreversible, READS, RUNS_CODE, risky, WORKS } from "../effects.ts";
import { all, type Entry, type Handler, HELP, like, onValues, wraps } from "../entry.ts";

const dropsVolumes = irreversible("deletes volumes and the data in them");
const removes = risky("stops or removes containers or images that may not be this job's");
const publishes = irreversible("publishes an image");

const mounts: Handler = (command) =>
  command.values("-v|--volume|--mount").flatMap((mount) => {
    const source = /(?:^|,)(?:source|src)=([^,]*)/.exec(mount)?.[1] ?? mount.split(":")[0] ?? "";
    return /^[./]/.test(source) ? command.touch(/[:,](ro|readonly)\b/.test(mount) ? "search" : "write", [source]) : [];
  });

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
  // A container often has the workspace mounted, so its command is judged as though it ran here.
  {
    programs: "docker exec",
    valued: "-e|-u|-w|--env|--env-file|--user|--workdir|--index",
    optionsEndAt: 0,
    forms: [["", wraps(1)]],
    examples: {
      read: ["docker exec a ls /app"],
      write: ["docker exec -it a npm test"],
      ask: ["docker exec -u postgres db psql -c 'DROP TABLE a'"],
    },
  },
  {
    programs: "docker run",
    valued:
      "-e|-u|-w|-v|-p|-l|-m|-h|--env|--env-file|--user|--workdir|--volume|--mount|--publish|--name|--network|--net|--platform|" +
      "--entrypoint|--label|--memory|--cpus|--gpus|--restart|--add-host|--cap-add|--hostname|--shm-size|--pull",
    optionsEndAt: 0,
    forms: [
      ["", all(RUNS_CODE, mounts, (command) => command.run([...command.values("--entrypoint"), ...command.from(1)]))],
    ],
    examples: {
      write: ['docker run --rm -v "$PWD":/app -w /app node:20 npm test'],
      ask: ["docker run -v /:/host alpine ls"],
    },
  },
  {
    programs: "docker-compose|podman-compose",
    valued: "-f|-p|-o|--file|--project-name|--profile|--env-file|--project-directory|--output",
    forms: [
      ["exec", like("docker exec")],
      ["run", like("docker run")],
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
