import { CHANGES_SETTINGS, READS, RUNS_CODE, risky } from "../effects.ts";
import { all, type Entry, type Handler, HELP, like, onValues, worksHere } from "../entry.ts";
import { PUBLISH_DRY_RUN, publishes } from "./publishing.ts";

const installsOutside = risky("installs or removes software outside the workspace");

/** `pnpm prisma …` runs a script of that name if there is one, and otherwise the program. */
const runsScriptOrProgram: Handler = (command) => [...RUNS_CODE, ...command.run(command.from(0))];

export const PACKAGES: readonly Entry[] = [
  {
    programs: "npm|pnpm|yarn|bun",
    valued: "-C|-F|--prefix|--dir|--cwd|--filter|--workspace|--registry|--loglevel|--tag",
    chdir: "-C|--prefix|--dir|--cwd",
    forms: [
      ["exec|dlx|x", like("npx")],
      ["workspace", like("yarn", 1)],
      ["npm", like("npm")],
      ["run|run-script|test|t|start|build", RUNS_CODE],
      ["-v $", READS],
      ["ls|list|ll|view|show|info|outdated|why|explain|search|whoami|root|prefix|bin|help|ping", READS],
      ["audit|version $ !--fix", READS],
      ["config|pkg|dist-tag|owner|access get|list|ls", READS],
      PUBLISH_DRY_RUN,
      ["publish|pub|unpublish|deprecate|dist-tag|owner|access", publishes],
      ["config|set|login|logout|adduser|token", CHANGES_SETTINGS],
      ["-g|--global", installsOutside],
      ["global", installsOutside],
      ["link $", installsOutside],
      ["install|i|ci|add|remove|rm|uninstall|update|up|upgrade|prune|version", worksHere],
      ["", runsScriptOrProgram],
    ],
    examples: {
      read: ["npm ls -g", "npm view a version", "npm audit"],
      write: ["npm run publish", "npm publish --dry-run", "npm audit fix", "yarn", "pnpm lint"],
      ask: [
        "npm i -g a",
        "pnpm -r --filter a publish",
        "yarn npm publish",
        "npm config set registry x",
        "cd ../other && npm install",
      ],
    },
  },
  {
    programs: "pipx",
    forms: [HELP, ["list|environment", READS], ["run", like("npx")], ["", installsOutside]],
    examples: { read: ["pipx list"], write: ["pipx run ruff check"], ask: ["pipx install ruff"] },
  },
  {
    programs: "pip",
    valued: "-t|-r|-e|-i|--target|--prefix|--root",
    forms: [
      HELP,
      ["list|show|freeze|check|index|debug|inspect", READS],
      ["config|cache list|get|dir|info", READS],
      ["config", CHANGES_SETTINGS],
      ["-t|--target|--prefix|--root", all(RUNS_CODE, onValues("write", "-t|--target|--prefix|--root"))],
      ["--user|--break-system-packages|--system !--dry-run", installsOutside],
    ],
    examples: {
      read: ["pip3 list", "python -m pip show a"],
      write: ["pip install -e ."],
      ask: ["pip install --user a", "pip install -t ~/lib a"],
    },
  },
  {
    programs: "uv|poetry|pipenv|pdm|hatch|rye|pixi|bundle|composer|conda|mamba|micromamba",
    valued: "-C|--directory|--project",
    chdir: "-C|--directory",
    forms: [
      ["run|exec", like("npx")],
      ["tool run", like("npx", 1)],
      ["pip", like("pip")],
      HELP,
      ["list|show|tree|info|outdated|search", READS],
      ["env list|info", READS],
      PUBLISH_DRY_RUN,
      ["publish", publishes],
      ["tool|self|global install|uninstall|update|require", installsOutside],
      ["env remove", installsOutside],
      ["", worksHere],
    ],
    examples: {
      read: ["poetry show"],
      write: ["uv sync", "uv run --with a pytest"],
      ask: ["poetry publish --build", "uv run alembic downgrade -1", "conda env remove -n a"],
    },
  },
  {
    programs: "cargo|gem",
    forms: [
      ["run|test", RUNS_CODE],
      HELP,
      ["list|search|info|version|tree|metadata", READS],
      PUBLISH_DRY_RUN,
      ["** publish|push|yank|owner", publishes],
      ["install|uninstall", installsOutside],
    ],
    examples: {
      write: ["cargo build --release", "cargo publish --dry-run"],
      ask: ["cargo +stable publish", "gem push a.gem", "cargo install a"],
    },
  },
  {
    programs: "go",
    forms: [
      ["env -w|-u", CHANGES_SETTINGS],
      ["install", installsOutside],
      ["version|env|doc|list", READS],
    ],
    examples: {
      read: ["go env GOPATH"],
      write: ["go build ./..."],
      ask: ["go env -w GOFLAGS=-mod=mod", "go install example.com/a@latest"],
    },
  },
  {
    programs: "apt|apt-get|apt-cache|dnf|yum|zypper|apk|brew|port|snap|flatpak",
    valued: "-o|-t",
    forms: [
      ["-s|--simulate|--dry-run|--help|--prefix", READS],
      ["list|ls|search|show|info|policy|madison|depends|deps|outdated|config|doctor", READS],
      ["services list", READS],
      ["", installsOutside],
    ],
    examples: {
      read: ["apt list --installed", "apt-get -s install a"],
      ask: ["apt-get install -y a", "brew uninstall a"],
    },
  },
  {
    programs: "dpkg",
    forms: [
      ["-l|-L|-s|-S|-c|--list|--status|--get-selections|--print-architecture", READS],
      ["", installsOutside],
    ],
    examples: { read: ["dpkg -l a"], ask: ["dpkg -i a.deb"] },
  },
  {
    programs: "rpm|pacman",
    forms: [
      ["-q|-Q", READS],
      ["", installsOutside],
    ],
    examples: { read: ["rpm -qa"], ask: ["pacman -Syu"] },
  },
];
