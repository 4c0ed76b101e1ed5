// Stands in for GitHub's `gh`. It takes only flags and JSON fields that `gh COMMAND --help` and `--json` list in gh 2.23,
// and keeps its state in $HOME/github.json.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";

const FLAGS = {
  "pr create": ["head", "base", "title", "body-file"],
  "pr edit": ["body-file"],
  "pr list": ["head", "state", "json"],
  "pr view": ["json"],
  "issue view": ["json"],
  "api graphql": ["hostname", "f", "F"],
};
const FIELDS = { pr: ["url", "latestReviews", "statusCheckRollup"], issue: ["title", "body", "url"] };

const [noun, verb, ...args] = process.argv.slice(2);
const options = Object.fromEntries(FLAGS[`${noun} ${verb}`].map((name) => [name, { type: "string" }]));
const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
for (const field of values.json?.split(",") ?? [])
  if (!FIELDS[noun].includes(field)) throw new Error(`Unknown JSON field: ${field}`);

const file = `${process.env.HOME}/github.json`;
const state = { pulls: [], ...(existsSync(file) && JSON.parse(readFileSync(file, "utf8"))) };
const print = (value) => console.log(JSON.stringify(value));
if (verb === "create") {
  const url = `https://github.com/owner/name/pull/${state.pulls.length + 1}`;
  state.pulls.push({ ...values, url, body: readFileSync(0, "utf8") });
  console.log(url);
  process.exitCode = state.losesAnswer ? 1 : 0;
}
if (verb === "edit") state.pulls.find(({ url }) => url === positionals[0]).body = readFileSync(0, "utf8");
if (verb === "list") print(state.pulls.filter(({ head }) => head === values.head).map(({ url }) => ({ url })));
if (verb === "view") print(noun === "pr" ? state.view : state.issue);
if (verb === "graphql") print({ data: { repository: { pullRequest: { reviewThreads: { nodes: state.threads } } } } });
writeFileSync(file, JSON.stringify(state));
