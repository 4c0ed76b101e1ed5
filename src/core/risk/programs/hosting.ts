import { type Entry, type Handler, HELP, worksHere } from "../entry.ts";
import { CHANGES_SETTINGS, irreversible, READS, WORKS } from "../impacts.ts";
import { showsSecret } from "./cloud.ts";

const changesHost = irreversible("publishes or changes something on the code host", "release");

/** Fields make the request a POST, unless a method is given or the fields only carry a GraphQL query. */
const api: Handler = (command) => {
  const fields = command.values("-f|-F|--field|--raw-field|--input");
  const isQuery = command.operands[1] === "graphql" && fields.some((field) => /^query=\s*(query\b|\{)/.test(field));
  const [method = fields.length > 0 && !isQuery ? "POST" : "GET"] = command.values("-X|--method").slice(-1);
  return /^(get|head)$/i.test(method) ? READS : changesHost;
};

export const HOSTING: readonly Entry[] = [
  {
    programs: "gh|glab",
    valued: "-R|-X|-f|-F|-H|-b|-t|-q|--repo|--method|--field|--raw-field|--input|--header|--body|--title|--jq",
    forms: [
      HELP,
      ["api", api],
      ["auth token", showsSecret],
      ["auth git-credential get", showsSecret],
      ["auth status -t|--show-token", showsSecret],
      ["config get *token", showsSecret],
      ["$", READS],
      ["status|search|version|help|completion", READS],
      ["* list|ls|view|status|diff|checks|watch|get|verify|check|trace", READS],
      ["* checkout|clone|download", worksHere],
      ["* create --dry-run", WORKS],
      ["auth|config|alias|extension", CHANGES_SETTINGS],
      ["", changesHost],
    ],
    examples: {
      read: ["gh -R a/b pr checks 1", "gh api repos/a/b/pulls", "gh api graphql -f query='{ viewer { login } }'"],
      write: ["gh pr checkout 1"],
      ask: [
        "gh pr merge 1",
        "gh repo delete a/b --yes",
        "gh api -X DELETE repos/a/b",
        "gh api repos/a/b/issues -f title=x",
        "glab mr create",
      ],
    },
  },
];
