import { useState } from "preact/hooks";
import { withQuery } from "../../data/api.ts";
import { filter } from "../../data/projects.ts";
import { href } from "../../data/route.ts";
import type { Branches, Landing } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { PageHead } from "../../parts/page.tsx";
import { Act, APPROVER } from "../../parts/rights.tsx";
import { Empty, Loaded, Problem } from "../../parts/states.tsx";
import { Words } from "../../parts/text.tsx";
import { ActionDialog, type Asked, BranchButtons } from "./actions.tsx";
import { BranchBadge, BranchFacts } from "./branch.tsx";
import { isLanding, Landings } from "./landings.tsx";

export function ReviewPage() {
  const query = { project: filter.value };
  const read = useRead<Branches>(withQuery("branches", query));
  const landings = useRead<{ landings: Landing[] }>(withQuery("landings", query)).data?.landings ?? [];
  const [asked, setAsked] = useState<Asked | null>(null);
  const idle = read.data?.branches.filter((branch) => !isLanding(landings, branch)) ?? [];
  return (
    <div class="narrow">
      <PageHead title="Review">
        <button type="button" onClick={read.again}>
          Refresh
        </button>
        <Act
          need={APPROVER}
          class="primary"
          off={idle.length === 0}
          onPress={() => setAsked({ type: "land", branches: idle })}
        >
          Land all
        </Act>
      </PageHead>
      <div class="pile">
        <Landings landings={landings} />
        <Loaded read={read} what="the branches">
          {({ branches, problems }) => (
            <>
              {problems.map(({ project, message }) => (
                <Problem key={project} text={`The branches of ${project} cannot be listed. ${message}`} />
              ))}
              {branches.map((branch) => (
                <article key={`${branch.project} ${branch.id}`} class="card stack branch" aria-label={branch.title}>
                  <header class="spread">
                    <h2>
                      <a href={href(`/review/${branch.id}`)}>
                        <Words text={branch.title} />
                      </a>
                    </h2>
                    <BranchBadge branch={branch} />
                  </header>
                  <BranchFacts branch={branch} />
                  <footer class="spread">
                    <a href={href(`/review/${branch.id}`)}>See the changes</a>
                    <BranchButtons branch={branch} all={branches} off={isLanding(landings, branch)} ask={setAsked} />
                  </footer>
                </article>
              ))}
              {branches.length + problems.length === 0 && (
                <Empty icon="review" title="No branch waits to be landed">
                  A job with a worktree appears here once it is done. <code>belay submit --from TODO.md</code> queues a
                  list of them.
                </Empty>
              )}
            </>
          )}
        </Loaded>
      </div>
      {asked && <ActionDialog asked={asked} onClose={() => setAsked(null)} />}
    </div>
  );
}
