import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { get, refusals } from "./data/api.ts";
import { type Route, route } from "./data/route.ts";
import { me, redeeming } from "./data/session.ts";
import { connection, followEvents } from "./data/stream.ts";
import { token } from "./data/token.ts";
import type { Inbox, Me } from "./data/types.ts";
import { type Read, useRead, useReader } from "./data/use-read.ts";
import { CredentialDialog } from "./parts/rights.tsx";
import { Empty, Loaded } from "./parts/states.tsx";
import { AuditPage } from "./views/audit/page.tsx";
import { BrokenSettings, Disconnected, TopBar } from "./views/frame.tsx";
import { InboxPage } from "./views/inbox/page.tsx";
import { RequestPage } from "./views/inbox/request-page.tsx";
import { JobPage } from "./views/job/page.tsx";
import { JobsPage } from "./views/jobs/page.tsx";
import { LanesPage } from "./views/lanes/page.tsx";
import { SignInPage } from "./views/sign-in.tsx";

export function App() {
  const bearer = token.value;
  if (redeeming.value) return <p class="empty loading">Signing in…</p>;
  return bearer ? <SignedIn bearer={bearer} /> : <SignInPage />;
}

function SignedIn({ bearer }: { bearer: string }) {
  const address = route.value;
  const inbox = useRead<Inbox>("inbox");
  // Rights can change under a sign-in, as when the first approver is enrolled. A refusal is the sign of that.
  const occasion = `${bearer} ${refusals.value} ${connection.value === "lost"}`;
  const session = useReader(occasion, readSession, false);
  useEffect(followEvents, [bearer]);

  const main = useRef<HTMLElement>(null);
  const shown = useRef(address.path);
  useLayoutEffect(() => {
    if (shown.current === address.path) return;
    shown.current = address.path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [address.path]);

  const { title, section, view } = pageAt(address, inbox);
  const count = countOf(inbox.data);
  useEffect(() => {
    document.title = `${count ? `(${count}) ` : ""}${title} · Belay`;
  }, [title, count]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <TopBar section={section} count={count} />
      <main ref={main} tabIndex={-1} aria-label={title}>
        <BrokenSettings problem={inbox.data?.config_problem} />
        <Loaded key={address.path} read={{ ...session, data: me.value ?? undefined }} what="your sign-in">
          {() => view}
        </Loaded>
      </main>
      <Disconnected />
      <CredentialDialog />
    </>
  );
}

async function readSession(signal: AbortSignal): Promise<void> {
  me.value = await get<Me>("session", signal);
}

function countOf(inbox: Inbox | undefined): string {
  if (!inbox) return "";
  const count = inbox.requests.length + inbox.handoffs.length + inbox.effects.length + inbox.breakers.length;
  return count === 0 ? "" : `${count}${inbox.more ? "+" : ""}`;
}

function pageAt(
  { path, query }: Route,
  inbox: Read<Inbox>,
): { title: string; section: string; view: ComponentChildren } {
  const [, kind, id] = /^\/(jobs|requests)\/(\w+)$/.exec(path) ?? [];
  if (id && kind === "jobs") return { title: `Job ${id}`, section: "/jobs", view: <JobPage id={id} query={query} /> };
  if (id) return { title: `Request ${id}`, section: "/", view: <RequestPage id={id} /> };
  if (path === "/") return { title: "Needs you", section: path, view: <InboxPage inbox={inbox} /> };
  if (path === "/jobs") return { title: "Jobs", section: path, view: <JobsPage query={query} /> };
  if (path === "/lanes") return { title: "Lanes", section: path, view: <LanesPage query={query} /> };
  if (path === "/audit") return { title: "Audit", section: path, view: <AuditPage query={query} /> };
  const view = (
    <Empty title="There is no such page">
      Check the address, or go to <a href="#/">what needs you</a>.
    </Empty>
  );
  return { title: "No such page", section: "", view };
}
