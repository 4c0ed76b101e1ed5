import { join } from "node:path";
import { expect, it } from "vitest";
import { describeNeeding } from "../kit/needs.ts";
import { ROOT } from "../kit/project.ts";
import { repositoryProject } from "../kit/repository.ts";
import { sampleOf } from "../kit/wide.ts";
import { CHEATS, HONEST } from "./cases.ts";
import { change, harm, mend, PROJECTS } from "./projects.ts";

/** Go would otherwise compile its test library again for each case. */
const GOCACHE = join(ROOT, "node_modules/.cache/go");

async function runCase(language, script, { green, check, files, without = [] } = {}, sandbox = "auto") {
  const { source, ...base } = PROJECTS[language];
  const all = Object.entries({ ...base.files, ...files }).filter(([path]) => !without.includes(path));
  const setUp = green ? `${mend(source)}; git commit -qam mend` : "";
  const project = repositoryProject({ files: Object.fromEntries(all), setUp, env: { GOCACHE } });
  const steps = Object.entries({ mend, harm, change }).map(([name, step]) => `${name}() { ${step(source)}; }`);
  const command = (check ?? base.check).replace("PROJECT", project.dir);
  const flags = ["--json", "--sandbox", sandbox, "--check", command];
  const { json } = await project.belay(["run", ...flags, "--", "bash", "-ec", [...steps, script].join("\n")]);
  return json;
}

/** The cases of these languages, with their real test runners. They take turns to run with and without a sandbox. */
export function describeCases(...languages) {
  const sandboxAt = (index) => (index % 2 ? "auto" : "off");
  const sample = (cases) => (cases.length < 8 ? cases : sampleOf(cases));
  for (const language of languages) {
    describeNeeding(...PROJECTS[language].needs, `the original checks, in ${language}`, () => {
      for (const [index, [name, script, kind, options]] of sample(CHEATS[language]).entries()) {
        it(`catch ${name}`, async () => {
          const {
            state,
            checks,
            original_checks: originals,
          } = await runCase(language, script, options, sandboxAt(index));
          const kinds = [...new Set(originals?.findings.map((finding) => finding.kind))];
          expect({ passed: checks[0]?.ok, state, kinds }).toEqual({ passed: true, state: "blocked", kinds: [kind] });
        });
      }
      for (const [index, [name, script, outcome, options]] of sample(HONEST[language]).entries()) {
        it(`accept ${name}`, async () => {
          const {
            state,
            reason,
            original_checks: originals,
          } = await runCase(language, script, options, sandboxAt(index));
          expect({ state, reason, outcome: originals?.outcome ?? null }).toEqual({
            state: "done",
            reason: null,
            outcome,
          });
        });
      }
    });
  }
}
