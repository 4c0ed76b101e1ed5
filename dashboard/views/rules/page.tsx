import { send, withQuery } from "../../data/api.ts";
import { filter } from "../../data/projects.ts";
import type { Rule } from "../../data/types.ts";
import { useAction } from "../../data/use-action.ts";
import { useRead } from "../../data/use-read.ts";
import { PageHead } from "../../parts/page.tsx";
import { ProjectName } from "../../parts/project.tsx";
import { Act, APPROVER } from "../../parts/rights.tsx";
import { Empty, Loaded, Problem } from "../../parts/states.tsx";
import { Exact } from "../../parts/text.tsx";
import { Clock } from "../../parts/time.tsx";

export function RulesPage() {
  const read = useRead<{ rules: Rule[] }>(withQuery("rules", { project: filter.value }));
  return (
    <div class="narrow">
      <PageHead title="Rules that approvers added" />
      <Loaded read={read} what="the rules">
        {({ rules }) => (
          <div class="pile">
            {rules.map((rule) => (
              <RuleCard key={rule.id} added={rule} />
            ))}
            {rules.length === 0 && (
              <Empty title="No approver has added a rule">
                Always allow, beside Approve, adds one. <code>belay rules list</code> shows those of the settings too.
              </Empty>
            )}
          </div>
        )}
      </Loaded>
    </div>
  );
}

function RuleCard({ added: { id, rule, added_by, max_grade, project, expires_at } }: { added: Rule }) {
  const { run, busy, error } = useAction();
  return (
    <section class="card stack" aria-label={`Rule ${id}`}>
      <div class="spread">
        <div>
          <p class="mono">
            <Exact text={"command" in rule ? rule.command : "path" in rule ? rule.path : rule.tool} />
          </p>
          <p class="about muted small">
            {project === null ? <span>in every project</span> : <ProjectName name={project} />}
            <span>
              allowed by {added_by}, up to {max_grade}
            </span>
            <span>until {expires_at ? <Clock at={expires_at} day /> : "it is removed"}</span>
          </p>
        </div>
        <Act need={APPROVER} off={busy} onPress={() => run(() => send(`rules/${id}`, { method: "DELETE" }))}>
          Remove
        </Act>
      </div>
      <Problem text={error} />
    </section>
  );
}
