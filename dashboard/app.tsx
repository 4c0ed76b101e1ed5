import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { get, refusals } from "./data/api.ts";
import { lastScroll } from "./data/places.ts";
import { projects, shownProject } from "./data/projects.ts";
import { type Route, route } from "./data/route.ts";
import { me, redeeming } from "./data/session.ts";
import { connection, followEvents } from "./data/stream.ts";
import { token } from "./data/token.ts";
import type { Inbox, Me } from "./data/types.ts";
import { type Read, useRead, useReader } from "./data/use-read.ts";
import { CredentialDialog } from "./parts/rights.tsx";
import { Empty, Loaded } from "./parts/states.tsx";
import { AuditPage } from "./views/audit/page.tsx";
import { BrokenSettings, Disconnected, Overdue, TopBar } from "./views/frame.tsx";
import { InboxPage } from "./views/inbox/page.tsx";
import { RequestPage } from "./views/inbox/request-page.tsx";
import { JobPage } from "./views/job/page.tsx";
import { JobsPage } from "./views/jobs/page.tsx";
import { LanesPage } from "./views/lanes/page.tsx";
import { BranchPage } from "./views/review/branch-page.tsx";
import { ReviewPage } from "./views/review/page.tsx";
import { RulesPage } from "./views/rules/page.tsx";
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
    scrollTo(0, lastScroll());
  }, [address.path]);

  const { title, section, view } = pageAt(address, inbox);
  const count = inbox.data?.waiting.length ?? 0;
  const names = inbox.data?.projects.map(({ name }) => name) ?? [];
  useLayoutEffect(() => {
    projects.value = names;
  }, [JSON.stringify(names)]);
  useEffect(() => {
    document.title = `${count ? `(${count}) ` : ""}${title} · Belay`;
  }, [title, count]);

  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <TopBar section={section} counts={{ "/": count, "/review": inbox.data?.ready ?? 0 }} />
      <main
        ref={main}
        class={address.path.startsWith("/review/") ? "full" : undefined}
        tabIndex={-1}
        aria-label={title}
      >
        <BrokenSettings problem={inbox.data?.config_problem} />
        <Loaded key={address.path} read={{ ...session, data: me.value ?? undefined }} what="your sign-in">
          {() => view}
        </Loaded>
      </main>
      <Disconnected />
      <Overdue />
      <CredentialDialog />
    </>
  );
}

async function readSession(signal: AbortSignal): Promise<void> {
  me.value = await get<Me>("session", signal);
}

function pageAt(
  { path, query }: Route,
  inbox: Read<Inbox>,
): { title: string; section: string; view: ComponentChildren } {
  const [, kind, id] = /^\/(jobs|requests|review)\/(\w+)$/.exec(path) ?? [];
  if (id && kind === "jobs") return { title: `Job ${id}`, section: "/jobs", view: <JobPage id={id} query={query} /> };
  if (id && kind === "review") return { title: `Review ${id}`, section: "/review", view: <BranchPage id={id} /> };
  if (id) return { title: `Request ${id}`, section: "/", view: <RequestPage id={id} /> };
  if (path === "/") return { title: "Needs you", section: path, view: <InboxPage key={query.project} all={inbox} /> };
  if (path === "/review") return { title: "Review", section: path, view: <ReviewPage /> };
  if (path === "/rules") return { title: "Rules", section: "/", view: <RulesPage /> };
  if (path === "/jobs") return { title: "Jobs", section: path, view: <JobsPage query={query} /> };
  if (path === "/lanes")
    return {
      title: "Lanes",
      section: path,
      view: <OfOneProject view={(project) => <LanesPage key={project} project={project} query={query} />} />,
    };
  if (path === "/audit")
    return {
      title: "Audit",
      section: path,
      view: <OfOneProject view={(project) => <AuditPage key={project} project={project} query={query} />} />,
    };
  const view = (
    <Empty title="There is no such page">
      Check the address, or go to <a href="#/">what needs you</a>.
    </Empty>
  );
  return { title: "No such page", section: "", view };
}

function OfOneProject({ view }: { view(project: string): ComponentChildren }) {
  const project = shownProject();
  if (project) return <>{view(project)}</>;
  return (
    <Empty title="No project yet">
      A project appears here with its first job. Run <code>belay submit "your task"</code> in one.
    </Empty>
  );
}
