import type { ComponentChildren } from "preact";

export function PageHead({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <header class="page-head">
      <h1>{title}</h1>
      <div class="row">{children}</div>
    </header>
  );
}
