import { cautionsOn, factsOn } from "../../../src/core/branch-overview.ts";
import type { Branch } from "../../data/types.ts";
import { Badge } from "../../parts/badge.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Prose, WebLink, Words } from "../../parts/text.tsx";

export function BranchBadge({ branch }: { branch: Branch }) {
  return cautionsOn(branch).length > 0 ? <Badge tone="warn">needs a look</Badge> : <Badge tone="good">ready</Badge>;
}

export function BranchFacts({ branch }: { branch: Branch }) {
  return (
    <>
      <p class="about muted small">
        <ProjectName name={branch.project} />
        <span class="mono">{branch.id}</span>
        {factsOn(branch).map((fact) => (
          <span key={fact}>
            <Words text={fact} />
          </span>
        ))}
        {branch.pull_request && <WebLink url={branch.pull_request} />}
      </p>
      {cautionsOn(branch).map((caution) => (
        <p key={caution} class="warn toned small">
          <Prose text={caution} />
        </p>
      ))}
    </>
  );
}
