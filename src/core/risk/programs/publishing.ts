import { type Entry, type Form, HELP } from "../entry.ts";
import { irreversible, READS, RUNS_CODE } from "../impacts.ts";
import { byConventionAndVerb } from "../unknown.ts";

export const publishes = irreversible("publishes or withdraws a package", "release");

/** A dry run still builds the package, which runs the project's code. */
export const PUBLISH_DRY_RUN: Form = ["--dry-run|--dryRun", RUNS_CODE];

export const PUBLISHING: readonly Entry[] = [
  {
    programs: "twine|flit|maturin|lerna|changeset|vsce|ovsx|jsr|nuget|pod|dart|flutter|goreleaser|nx|oras|crane",
    forms: [
      HELP,
      PUBLISH_DRY_RUN,
      ["--snapshot", RUNS_CODE],
      ["upload|publish|unpublish|push|release|delete", publishes],
      ["trunk|pub push|publish|delete", publishes],
    ],
    examples: {
      write: ["twine check dist/*", "npx lerna run test"],
      ask: ["python -m twine upload dist/*", "npx changeset publish", "dart pub publish"],
    },
  },
  {
    programs: "semantic-release|release-it|np",
    forms: [HELP, ["-h $", READS], PUBLISH_DRY_RUN, ["", publishes]],
    examples: { write: ["npx semantic-release --dry-run"], ask: ["npx release-it"] },
  },
  {
    programs: "mvn|mvnw|gradle|gradlew|sbt|setup.py",
    forms: [
      PUBLISH_DRY_RUN,
      ["** *MavenLocal|publishLocal", RUNS_CODE],
      ["** deploy|deploy:*|release:perform|publish*|*:publish|upload", publishes],
      ["** flyway:clean|flywayClean", irreversible("drops a database", "data")],
    ],
    examples: {
      write: ["./gradlew test publishToMavenLocal"],
      ask: ["mvn clean deploy", "python setup.py sdist upload"],
    },
  },
  {
    programs: "fastlane",
    forms: [
      HELP,
      ["action|actions|lanes|list|docs|search_plugins", RUNS_CODE],
      ["* init|download_*|list|builds", RUNS_CODE],
      // The last two are the names that its guides give to the lanes that upload.
      [
        "** deliver|pilot|supply|appstore|testflight|upload_*|beta|release",
        irreversible("uploads to an app store", "release"),
      ],
      ["", byConventionAndVerb],
    ],
    examples: { write: ["fastlane scan", "fastlane deliver init"], ask: ["fastlane deliver", "fastlane ios beta"] },
  },
  {
    programs: "dotnet",
    forms: [
      ["nuget push|delete", publishes],
      ["ef database drop", irreversible("drops a database", "data")],
    ],
    examples: { write: ["dotnet publish"], ask: ["dotnet nuget push a.nupkg", "dotnet ef database drop"] },
  },
];
