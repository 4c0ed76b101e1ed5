import { irreversible, READS, RUNS_CODE, risky } from "../effects.ts";
import { all, type Entry, HELP } from "../entry.ts";
import { changesData, destroysData, runsStatements } from "./databases.ts";

const migrates = all(RUNS_CODE, changesData);

/** Frameworks' tasks on databases. Anything else that they do is the project's own code. */
export const FRAMEWORKS: readonly Entry[] = [
  {
    programs: "prisma|drizzle-kit",
    forms: [
      HELP,
      ["migrate reset", destroysData],
      ["--force-reset|--accept-data-loss", destroysData],
      ["push --force", destroysData],
      ["db execute", all(RUNS_CODE, runsStatements("--sql"))],
      ["migrate deploy", risky("migrates a deployed database")],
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
        destroysData,
      ],
      ["** db:migrate:reset|db:migrate:down|db:migrate:redo|ecto.drop|ecto.reset|ecto.rollback", destroysData],
      ["hex.publish", irreversible("publishes a package")],
      ["** db:*|ecto.*", migrates],
    ],
    examples: {
      write: ["bin/rails db:migrate"],
      ask: ["bundle exec rake db:drop db:create", "RAILS_ENV=production rails db:migrate", "mix ecto.reset"],
    },
  },
  {
    programs: "manage.py|django-admin|django",
    forms: [
      ["flush|reset_db|reset_schema", destroysData],
      ["migrate * zero", destroysData],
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
    forms: [
      [
        "migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe|doctrine:*:drop|doctrine:fixtures:load",
        destroysData,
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
    forms: [
      HELP,
      ["** downgrade|down|down-to|drop|drop-all|dropAll|clean|reset|redo|revert|undo|rollback*", destroysData],
      ["** *:drop|*:fresh|*:rollback|*:revert|*:down|*:undo|*:undo:all", destroysData],
      ["** upgrade|up|update|apply|migrate|migrate:latest|db:migrate|migration:run", migrates],
    ],
    examples: {
      write: ["alembic upgrade head", "flask run"],
      ask: ["alembic downgrade base", "npx knex migrate:rollback --all", "flyway clean", "sqlx database drop"],
    },
  },
  {
    programs: "supabase",
    forms: [
      HELP,
      ["db reset", destroysData],
      ["stop --no-backup", destroysData],
      ["** delete|rm|unset", destroysData],
      ["** push|deploy|set|repair !--dry-run", risky("changes a hosted project")],
      ["status", READS],
      ["* list", READS],
    ],
    examples: { read: ["supabase migration list"], write: ["supabase start"], ask: ["supabase db push"] },
  },
];
