import { useRef, useState } from "preact/hooks";
import { plural } from "../../../src/core/text.ts";
import { withQuery } from "../../data/api.ts";
import { href, type Route, setQuery } from "../../data/route.ts";
import type { Lane, Lanes } from "../../data/types.ts";
import { useRead } from "../../data/use-read.ts";
import { Badge } from "../../parts/badge.tsx";
import { Switch } from "../../parts/forms.tsx";
import { PageHead } from "../../parts/page.tsx";
import { Empty, Loaded } from "../../parts/states.tsx";
import { Words } from "../../parts/text.tsx";
import { Clock } from "../../parts/time.tsx";
import { BreakerBadge, Breakers, worstOf } from "./breaker.tsx";
import { Failures } from "./failures.tsx";
import { FallbackMap } from "./fallbacks.tsx";
import { isUsed } from "./order.ts";

const PERIODS = [
  ["24h", "24 hours"],
  ["7d", "7 days"],
] as const;

export function LanesPage({ project, query }: { project: string } & Pick<Route, "query">) {
  const period = query.period === "7d" ? "7d" : "24h";
  const read = useRead<Lanes>(withQuery("lanes", { project, period }));
  return (
    <>
      <PageHead title="Lanes">
        <Switch label="Period" choices={PERIODS} value={period} onChange={(to) => setQuery({ period: to })} />
      </PageHead>
      <Loaded read={read} what="the lanes">
        {(data) => <LaneList {...data} period={period} />}
      </Loaded>
    </>
  );
}

function LaneList({ project, from, lanes, scripts, config_problem, period }: Lanes & { period: string }) {
  // Those in trouble come first when the page opens. After that a lane keeps its place, and a new one goes last.
  const [order] = useState(
    () => new Set(lanes.filter((lane) => worstOf(lane.breakers) !== "closed").map(({ name }) => name)),
  );
  for (const { name } of lanes.filter(isUsed)) order.add(name);
  const used = [...order].flatMap((name) => lanes.find((lane) => lane.name === name) ?? []);
  const idle = lanes.filter(({ name }) => !order.has(name));
  // Their card outlasts the reset of the last one, since it then holds the confirmation and the focus.
  const hadScripts = useRef(false);
  hadScripts.current ||= scripts.length > 0;
  return (
    <div class="columns">
      <div class="pile">
        {used.length === 0 && (
          <Empty icon="lanes" title="No lane was used in this period">
            Queue a job from <a href="#/jobs">Jobs</a>, and its lane's failures and breakers appear here.
          </Empty>
        )}
        {used.map((lane) => (
          <LaneCard
            key={lane.name}
            lane={lane}
            of={{ project, from, period }}
            settingsKnown={config_problem === null}
          />
        ))}
        {hadScripts.current && (
          <section class="card lane">
            <h2>Scripts' breakers</h2>
            <Breakers project={project} breakers={scripts} />
          </section>
        )}
      </div>
      <aside>
        {config_problem === null && <FallbackMap lanes={lanes} />}
        {idle.length > 0 && (
          <section class="card stack">
            <h2>Not used in this period</h2>
            <p class="muted">{idle.map(({ name }) => name).join(", ")}</p>
          </section>
        )}
      </aside>
    </div>
  );
}

interface CardProps {
  lane: Lane;
  of: { project: string; from: string; period: string };
  settingsKnown: boolean;
}

function LaneCard({ lane, of: { project, from, period }, settingsKnown }: CardProps) {
  const { name, agent, running, concurrency, queued, breakers, holds, fell_back } = lane;
  const state = worstOf(breakers);
  return (
    <section class="card lane" aria-label={`Lane ${name}`}>
      <header>
        <div>
          <div class="row">
            <h2>
              <a href={href("/jobs", { project, lane: name })}>{name}</a>
            </h2>
            {holds.length > 0 && <Badge tone="warn">held</Badge>}
            {(holds.length === 0 || state !== "closed") && (
              <BreakerBadge state={state} noun={state === "closed" ? "breakers" : "breaker"} />
            )}
          </div>
          <p class="about muted small">
            {settingsKnown && <span>{agent ?? "not in the settings"}</span>}
            <span>{concurrency === null ? running : `${running} of ${concurrency}`} running</span>
            <span>{queued} queued</span>
          </p>
        </div>
        <Failures lane={lane} period={period} />
      </header>
      {holds.map(({ reason, until }) => (
        <p key={reason} class="warn toned small">
          Held until {until ? <Clock at={until} day /> : "a person resets it"}. <Words text={reason} />
        </p>
      ))}
      {fell_back.map(({ to, jobs }) => (
        <p key={to} class="small">
          <a href={href("/jobs", { project, from: name, lane: to, since: from })}>
            {plural(jobs, "job")} fell back to {to}
          </a>
        </p>
      ))}
      <Breakers project={project} breakers={breakers} />
    </section>
  );
}
