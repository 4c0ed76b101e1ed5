import { HASH_COMMENTS, inlineImpacts, SLASH_COMMENTS } from "../code/inline.ts";
import { all, type Entry, type Handler, HELP } from "../entry.ts";
import { DESTROYS_DATA, irreversible, READS, RUNS_CODE, risky } from "../impacts.ts";
import { byConvention } from "../unknown.ts";
import { showsSecret } from "./cloud.ts";
import { changesData, runsStatements } from "./databases.ts";

const NEW_MIGRATION = "revision|new|create|add|generate|migrat*:make|migrat*:create|migrat*:generate";

const migrates = all(RUNS_CODE, changesData);

/** For a framework's console, which takes code in an option or on standard input, with the application loaded. */
function runsCodeIn(options: string, tokens: RegExp): Handler {
  return (command) => inlineImpacts([...command.values(options), command.stdin ?? ""].join("\n"), tokens, command);
}

/** The same for a subcommand whose operands are code. */
function runsOperands(tokens: RegExp): Handler {
  return (command) => inlineImpacts([...command.operands.slice(1), command.stdin ?? ""].join("\n"), tokens, command);
}

/** Frameworks' tasks on databases. Anything else that they do is the project's own code. */
export const FRAMEWORKS: readonly Entry[] = [
  {
    programs: "prisma|drizzle-kit",
    forms: [
      HELP,
      ["migrate reset", DESTROYS_DATA],
      ["--force-reset|--accept-data-loss", DESTROYS_DATA],
      ["push --force", DESTROYS_DATA],
      ["db execute", all(RUNS_CODE, runsStatements("--sql"))],
      ["migrate deploy", risky("migrates a deployed database", "release")],
      ["migrate status|diff", RUNS_CODE],
      ["migrate|db|push", migrates],
    ],
    examples: {
      write: ["npx prisma generate", "npx prisma migrate dev --name a"],
      ask: ["pnpm prisma db push --force-reset", "npx prisma@5 migrate deploy"],
    },
  },
  {
    programs: "rails|rake|mix",
    forms: [
      [
        "** db:drop*|db:reset*|db:purge*|db:truncate_all|db:rollback*|db:schema:load*|db:structure:load|db:seed:replant",
        DESTROYS_DATA,
      ],
      ["** db:migrate:reset|db:migrate:down|db:migrate:redo|ecto.drop|ecto.reset|ecto.rollback", DESTROYS_DATA],
      ["hex.publish", irreversible("publishes a package", "release")],
      ["** db:*|ecto.*", migrates],
      ["runner|r|console|c|run|eval", runsOperands(HASH_COMMENTS)],
      ["dbconsole|db", all(RUNS_CODE, runsStatements("-c"))],
      ["credentials:show|credentials:fetch", showsSecret],
    ],
    examples: {
      write: ["bin/rails db:migrate"],
      ask: ["bundle exec rake db:drop db:create", "RAILS_ENV=production rails db:migrate", "mix ecto.reset"],
    },
  },
  {
    programs: "manage.py|django-admin|django",
    valued: "-c|--command",
    forms: [
      ["shell|shell_plus", runsCodeIn("-c|--command", HASH_COMMENTS)],
      ["flush|reset_db|reset_schema", DESTROYS_DATA],
      ["migrate * zero", DESTROYS_DATA],
      ["dbshell", all(RUNS_CODE, runsStatements("-c"))],
      ["migrate|loaddata", migrates],
    ],
    examples: {
      write: ["python manage.py migrate", "./manage.py test flush"],
      ask: ["python3 manage.py flush --noinput", "python -m django migrate shop zero"],
    },
  },
  {
    programs: "artisan|console",
    valued: "--execute",
    forms: [
      ["tinker", runsCodeIn("--execute", SLASH_COMMENTS)],
      [
        "migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe|doctrine:*:drop|doctrine:fixtures:load",
        DESTROYS_DATA,
      ],
      ["migrate|db:seed", migrates],
    ],
    examples: {
      write: ["php artisan migrate"],
      ask: ["php artisan migrate:fresh --seed", "php bin/console doctrine:database:drop"],
    },
  },
  {
    programs:
      "alembic|flask|knex|sequelize|sequelize-cli|typeorm|mikro-orm|flyway|liquibase|dbmate|goose|migrate|diesel|sqlx|atlas",
    valued: "-m|--message|--name|-dir|--dir",
    forms: [
      HELP,
      // These write a new migration, and the words after them are its name.
      [NEW_MIGRATION, byConvention],
      [`db|migrate|migration ${NEW_MIGRATION}`, byConvention],
      ["shell", runsCodeIn("-c", HASH_COMMENTS)],
      ["** downgrade|down|down-to|drop|drop-all|dropAll|clean|reset|redo|revert|undo|rollback*", DESTROYS_DATA],
      ["** *:drop|*:fresh|*:rollback|*:revert|*:down|*:undo|*:undo:all", DESTROYS_DATA],
      ["** upgrade|up|update|apply|migrate|migrate:latest|db:migrate|migration:run", migrates],
    ],
    examples: {
      write: ["alembic upgrade head", "flask run", "alembic revision -m drop"],
      ask: ["alembic downgrade base", "npx knex migrate:rollback --all", "flyway clean", "sqlx database drop"],
    },
  },
  {
    programs: "supabase",
    forms: [
      HELP,
      ["db reset", DESTROYS_DATA],
      ["stop --no-backup", DESTROYS_DATA],
      ["** delete|rm|unset", DESTROYS_DATA],
      ["** push|deploy|set|repair !--dry-run", risky("changes a hosted project", "release")],
      ["status", READS],
      ["* list", READS],
    ],
    examples: { read: ["supabase migration list"], write: ["supabase start"], ask: ["supabase db push"] },
  },
];
