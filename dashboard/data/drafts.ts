// What a person has typed and not yet sent. It outlasts a closed dialog, another page and a reload.
import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { stored } from "./token.ts";

const PREFIX = "belay.draft ";

const drafts = signal<Readonly<Record<string, unknown>>>({});

function read<Value>(key: string): Value | undefined {
  const known = drafts.value;
  return (
    (key in known ? known[key] : JSON.parse(stored((storage) => storage.getItem(PREFIX + key)) ?? "null")) ?? undefined
  );
}

function write(key: string, value: unknown): void {
  const isEmpty = value === null || value === "" || (Array.isArray(value) && value.length === 0);
  stored((storage) =>
    isEmpty ? storage.removeItem(PREFIX + key) : storage.setItem(PREFIX + key, JSON.stringify(value)),
  );
  drafts.value = { ...drafts.value, [key]: value };
}

// Another tab may have changed one.
addEventListener("storage", () => {
  drafts.value = {};
});

/** The next person at this browser must not find them. */
export function forgetDrafts(): void {
  stored((storage) => {
    for (const key of Object.keys(storage)) if (key.startsWith(PREFIX)) storage.removeItem(key);
  });
  drafts.value = {};
}

/** The draft as it is now, for code that has waited for the server since it was drawn. */
export function latestDraft<Value>(key: string, empty: Value): Value {
  return read<Value>(key) ?? empty;
}

export function useDraft<Value>(key: string, empty: Value): [Value, (value: Value) => void] {
  return [read<Value>(key) ?? empty, (value) => write(key, value)];
}

/** For a form whose fields live in the page. Spread `props` on it, and call `forget` once it has been sent. */
export function useFormDraft(key: string) {
  const ref = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const [name, value] of Object.entries(read<Record<string, string>>(key) ?? {})) {
      const field = ref.current?.elements.namedItem(name) as HTMLInputElement | null;
      if (field?.type === "checkbox") field.checked = true;
      else if (field) field.value = value;
    }
  }, [key]);
  const onInput = (): void => write(key, Object.fromEntries(new FormData(ref.current ?? undefined)));
  return { props: { ref, onInput }, forget: (): void => write(key, null) };
}
