import { all, type Entry, HELP, like, onValues, worksHere } from "../entry.ts";
import { CHANGES_SETTINGS, READS, RUNS_CODE, risky } from "../impacts.ts";
import { byConvention } from "../unknown.ts";
import { PUBLISH_DRY_RUN, publishes } from "./publishing.ts";

export const installsOutside = risky("installs or removes software outside the workspace", "machine");

export const PACKAGES: readonly Entry[] = [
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
      // The word after these verbs is a name, even `push` or `owner`.
      ["new|init|add|remove|bench|doc", byConvention],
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
    valued: "-o",
    forms: [
      ["env -w|-u", CHANGES_SETTINGS],
      ["install", installsOutside],
      ["version|env|doc|list", READS],
      // What follows `--` here is for the project's own program.
      ["run|test", all(RUNS_CODE, onValues("write", "-o"))],
    ],
    examples: {
      read: ["go env GOPATH"],
      write: ["go build ./..."],
      ask: ["go env -w GOFLAGS=-mod=mod", "go install example.com/a@latest"],
    },
  },
  {
    programs: "apt|apt-get|apt-cache|dnf|yum|zypper|apk|brew|port|snap|flatpak",
    ofSystem: true,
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
