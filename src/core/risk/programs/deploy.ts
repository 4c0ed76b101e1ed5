import type { Entry } from "../entry.ts";
import { irreversible, READS, RUNS_CODE } from "../impacts.ts";
import { BY_VERB, showsSecret } from "./cloud.ts";

const deploys = irreversible("deploys to a live service", "release");

export const DEPLOY: readonly Entry[] = [
  {
    programs: "vercel",
    valued: "-t|-S|--token|--scope|--cwd",
    // Unlike the other tools, vercel deploys when given no subcommand.
    forms: [
      ["$ !--help", deploys],
      ["", (command) => command.as("netlify", command.words) ?? deploys],
    ],
    examples: { read: ["vercel -v", "vercel env ls"], ask: ["vercel", "npx vercel --prod"] },
  },
  {
    programs:
      "netlify|netlify-cli|wrangler|firebase|firebase-tools|fly|flyctl|railway|heroku|amplify|eb|eas|eas-cli|kamal|dokku|stripe",
    valued: "-a|--app|--project|--env",
    forms: [
      ["--help", READS],
      ["--dry-run", RUNS_CODE],
      ["auth:token|config:get", showsSecret],
      ["auth token", showsSecret],
      ["dev|build|serve|init|types|pull|link|listen|emulators:*", RUNS_CODE],
      ["--local", RUNS_CODE],
      ["** deploy|publish|up|promote|submit", deploys],
      ["--prod", deploys],
      ["ps|apps|releases|tail|regions|domains|addons|sites $", READS],
      ...BY_VERB,
    ],
    examples: {
      read: ["fly status", "heroku logs --tail -a shop"],
      write: ["npx wrangler dev", "wrangler deploy --dry-run"],
      ask: [
        "heroku pg:reset DATABASE",
        "firebase firestore:delete -r users",
        "npx firebase-tools deploy",
        "fly apps destroy a",
      ],
    },
  },
  {
    programs: "gh-pages|surge|cap",
    forms: [
      ["sync|add|open|copy|run|init", RUNS_CODE],
      ["", deploys],
    ],
    examples: { write: ["npx cap sync"], ask: ["npx gh-pages -d dist", "cap production deploy"] },
  },
  {
    programs: "mkdocs|docusaurus|hugo|skaffold",
    forms: [["gh-deploy|deploy", deploys]],
    examples: { write: ["mkdocs build"], ask: ["mkdocs gh-deploy"] },
  },
];
