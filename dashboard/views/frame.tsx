import { useState } from "preact/hooks";
import { href } from "../data/route.ts";
import { me, signOut } from "../data/session.ts";
import { connection, reconnect } from "../data/stream.ts";
import type { Me } from "../data/types.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { APPROVER, RightsNote } from "../parts/rights.tsx";
import { Fact, Prose } from "../parts/text.tsx";

const SECTIONS = [
  ["/", "Needs you", "inbox"],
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

export function TopBar({ section, count }: { section: string; count: string }) {
  const who = me.value;
  const [tone, state] = CONNECTION[connection.value];
  const [open, setOpen] = useState(false);
  return (
    <header class="top">
      <Brand />
      <span class="project clip" title={who?.project}>
        {who?.project.split("/").at(-1)}
      </span>
      <nav aria-label="Sections">
        {SECTIONS.map(([path, name, icon]) => (
          <a key={path} href={href(path)} aria-current={path === section ? "page" : undefined}>
            <Icon name={icon} />
            {name}
            {path === "/" && <span class={count ? "count" : "count none"}>{count || "0"}</span>}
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
        <Fact name="Project">{who.project}</Fact>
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
