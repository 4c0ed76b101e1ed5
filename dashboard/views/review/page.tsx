import { useRef, useState } from "preact/hooks";
import { withQuery } from "../../data/api.ts";
import { filter } from "../../data/projects.ts";
import { href } from "../../data/route.ts";
import type { Branch, Branches, Landing } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { Badge } from "../../parts/badge.tsx";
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
  const cards = useCards(read.data?.branches, filter.value);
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
              {cards.map(({ branch, isGone }) => (
                <article key={`${branch.project} ${branch.id}`} class="card stack branch" aria-label={branch.title}>
                  <header class="spread">
                    <h2>
                      <a href={href(`/review/${branch.id}`)}>
                        <Words text={branch.title} />
                      </a>
                    </h2>
                    {isGone ? <Badge tone="quiet">no longer waits</Badge> : <BranchBadge branch={branch} />}
                  </header>
                  <BranchFacts branch={branch} />
                  <footer class="spread">
                    <a href={href(`/review/${branch.id}`)}>See the changes</a>
                    <BranchButtons
                      branch={branch}
                      all={branches}
                      off={isGone || isLanding(landings, branch)}
                      ask={setAsked}
                    />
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

/** A branch that leaves the list under the pointer keeps its place, so that a press cannot land on the next one's button. */
function useCards(branches: readonly Branch[] | undefined, project: string | undefined) {
  const shown = useRef({ project, branches: [] as readonly Branch[] });
  const keyOf = (branch: Branch): string => `${branch.project} ${branch.id}`;
  const fresh = new Map(branches?.map((branch) => [keyOf(branch), branch]));
  const isHeld = shown.current.project === project && document.querySelector("article.branch:hover") !== null;
  const before = isHeld ? shown.current.branches : [];
  const all = new Map([...before.map((branch) => [keyOf(branch), branch] as const), ...fresh]);
  shown.current = { project, branches: [...all.values()] };
  return shown.current.branches.map((branch) => ({ branch, isGone: !fresh.has(keyOf(branch)) }));
}
