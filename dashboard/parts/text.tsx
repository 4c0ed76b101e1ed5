// All that an agent wrote reaches the page as text nodes. Nothing in the dashboard parses markup.
import type { ComponentChildren } from "preact";

/** Controls, bidi overrides, and whatever else has no ink or passes for a plain space. */
const UNSEEN = /((?![\n ])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

function spell(char: string): string {
  return `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

export function hasUnseen(text: string): boolean {
  return UNSEEN.test(text);
}

/** What is read is what runs: nothing is hidden, and nothing is reordered. `tabs` leaves those as they are. */
export function Exact({ text, tabs = false }: { text: string; tabs?: boolean }) {
  const parts = text.split(UNSEEN);
  return (
    <span class="exact">
      {parts.map((part, index) => (index % 2 && !(tabs && part === "\t") ? <mark>{spell(part)}</mark> : part))}
    </span>
  );
}

/** A message in which backticks mark commands, as Belay's own do. */
export function Prose({ text }: { text: string }) {
  const parts = text.split(/`([^`\n]+)`/);
  return (
    <bdi>
      {parts.map((part, index) =>
        index % 2 ? (
          <code>
            <Exact text={part} />
          </code>
        ) : (
          part
        ),
      )}
    </bdi>
  );
}

export function Json({ value }: { value: unknown }) {
  return (
    <pre class="well">
      <Exact text={JSON.stringify(value, null, 2) ?? "nothing"} />
    </pre>
  );
}

export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** A name may hold a line break, and must not pass for two. */
export function Path({ path }: { path: string }) {
  return (
    <div class="mono">
      <Exact text={path.includes("\n") ? JSON.stringify(path) : path} />
    </div>
  );
}
