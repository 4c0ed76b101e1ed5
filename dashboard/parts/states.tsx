import type { ComponentChildren } from "preact";
import { plural } from "../../src/core/text.ts";
import type { Read } from "../data/use-read.ts";
import type { Search } from "../data/use-search.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Prose } from "./text.tsx";

export function Empty({ icon, title, children }: { icon?: IconName; title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ text }: { text: string | null | undefined }) {
  return text ? (
    <p class="note bad" role="alert">
      <Prose text={text} />
    </p>
  ) : null;
}

/** A message that floats, so that its coming and going moves nothing. */
export function Toast({ children }: { children: ComponentChildren }) {
  return (
    <div class="toast" role="status">
      {children}
    </div>
  );
}

interface LoadedProps<Data> {
  read: Read<Data>;
  what: string;
  /** The heading for when the server says that there is nothing to show. */
  none?: string;
  children: (data: Data) => ComponentChildren;
}

/** Shows the data of a read, or else why there is none. */
export function Loaded<Data>({
  read: { data, error, again },
  what,
  none = "There is nothing here",
  children,
}: LoadedProps<Data>) {
  const retry = (
    <button type="button" onClick={again}>
      Try again
    </button>
  );
  if (error?.isEmpty)
    return (
      <Empty title={none}>
        <Prose text={error.message} />
      </Empty>
    );
  if (data !== undefined) {
    return (
      <>
        {children(data)}
        {/* The page itself says when the server is away. */}
        {error && error.status > 0 && (
          <Toast>
            <Prose text={`This may be out of date. ${error.message}`} />
            {retry}
          </Toast>
        )}
      </>
    );
  }
  return error ? (
    <div class="empty" role="alert">
      <Icon name="alert" />
      <h2>Could not read {what}</h2>
      <p>
        <Prose text={error.message} />
      </p>
      {retry}
    </div>
  ) : (
    <p class="empty loading" role="status">
      Reading {what}…
    </p>
  );
}

export function SearchFoot({ search: { data, busy, more } }: { search: Search<unknown> }) {
  if (!data?.next) return null;
  const progress = `Searching further back: ${plural(data.windows, "page")} read, ${data.rows.length} found…`;
  return (
    <div class="search-foot" aria-live="polite">
      <button type="button" aria-disabled={busy} onClick={() => busy || more()}>
        {busy ? progress : "Show older"}
      </button>
    </div>
  );
}
