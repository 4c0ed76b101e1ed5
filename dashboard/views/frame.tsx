import { useState } from "preact/hooks";
import { overdue } from "../data/api.ts";
import { filter, projects } from "../data/projects.ts";
import { href } from "../data/route.ts";
import { me, signOut } from "../data/session.ts";
import { connection, reconnect } from "../data/stream.ts";
import type { Me } from "../data/types.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { ProjectFilter } from "../parts/project.tsx";
import { APPROVER, RightsNote } from "../parts/rights.tsx";
import { Fact, Prose } from "../parts/text.tsx";

const SECTIONS = [
  ["/", "Needs you", "inbox"],
  ["/review", "Review", "review"],
  ["/jobs", "Jobs", "jobs"],
  ["/lanes", "Lanes", "lanes"],
  ["/audit", "Audit", "audit"],
] as const;

const CONNECTION = {
  connecting: ["quiet", "Connecting"],
  live: ["good", "Live"],
  lost: ["bad", "Offline"],
} as const;

export function Brand() {
  return (
    <span class="brand">
      <Icon name="belay" />
      Belay
    </span>
  );
}

export function TopBar({ section, counts }: { section: string; counts: Record<string, number> }) {
  const who = me.value;
  const [tone, state] = CONNECTION[connection.value];
  const [open, setOpen] = useState(false);
  return (
    <header class="top">
      <Brand />
      <ProjectFilter />
      <nav aria-label="Sections">
        {SECTIONS.map(([path, name, icon]) => (
          <a
            key={path}
            href={href(path, { project: filter.value })}
            aria-current={path === section ? "page" : undefined}
          >
            <Icon name={icon} />
            {name}
            {path in counts && <span class={counts[path] ? "count" : "count none"}>{counts[path]}</span>}
          </a>
        ))}
      </nav>
      <span class={`connection ${tone}`}>
        <span class="dot" />
        {state}
      </span>
      {who && (
        <button
          type="button"
          class="plain account"
          aria-label={`Signed in as ${who.name}`}
          onClick={() => setOpen(true)}
        >
          <span class="clip">{who.name}</span>
        </button>
      )}
      {who && open && <Account who={who} onClose={() => setOpen(false)} />}
    </header>
  );
}

function Account({ who, onClose }: { who: Me; onClose(): void }) {
  return (
    <Dialog title={`Signed in as ${who.name}`} onClose={onClose}>
      <dl class="facts">
        <Fact name="Right">{who.right === "approver" ? `approver, up to ${who.max_grade}` : who.right}</Fact>
        <Fact name={projects.value.length === 1 ? "Project" : "Projects"}>
          {projects.value.join(", ") || "none yet"}
        </Fact>
      </dl>
      <RightsNote need={APPROVER} />
      <footer>
        <button type="button" onClick={signOut}>
          Sign out
        </button>
      </footer>
    </Dialog>
  );
}

export function BrokenSettings({ problem }: { problem: string | null | undefined }) {
  return problem ? (
    <p class="note bad banner" role="alert">
      <strong>The settings cannot be read, so no job can be queued.</strong> <Prose text={problem} />
    </p>
  ) : null;
}

export function Disconnected() {
  if (connection.value !== "lost") return null;
  return (
    <div class="toast urgent" role="alert">
      <span>
        <strong>Disconnected.</strong> What you see may be out of date. Check that <code>belay serve</code> is running;
        this page keeps trying.
      </span>
      <button type="button" onClick={reconnect}>
        Try now
      </button>
    </div>
  );
}

export function Overdue() {
  if (overdue.value === 0 || connection.value === "lost") return null;
  return (
    <div class="toast urgent" role="alert">
      <span>
        <strong>Belay is slow to answer.</strong> What you see may be out of date. This page is still waiting.
      </span>
      <button type="button" onClick={() => location.reload()}>
        Reload
      </button>
    </div>
  );
}
