import { useEffect, useRef, useState } from "preact/hooks";
import { route, setQuery } from "../data/route.ts";

const TYPING_MS = 250;

/** Hands over a form's fields, trimmed, without the empty ones. They live in the page, so no refresh resets them. */
export function onSubmit(use: (fields: Record<string, string>) => unknown) {
  return (event: Event & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const fields = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
    use(Object.fromEntries(fields.filter(([, value]) => value)));
  };
}

/** A filter that is kept in the address, once the typing pauses. */
export function TextFilter({ name, label }: { name: string; label: string }) {
  const kept = route.value.query[name] ?? "";
  const [typed, setTyped] = useState<string | null>(null);
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  function type(text: string): void {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      setQuery({ [name]: text });
      setTyped(null);
    }, TYPING_MS);
  }
  return (
    <input
      type="search"
      name={name}
      aria-label={label}
      placeholder={label}
      maxLength={2000}
      value={typed ?? kept}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
}

export function ChoiceFilter({ name, label, choices }: { name: string; label: string; choices: readonly string[] }) {
  const kept = route.value.query[name] ?? "";
  return (
    <select aria-label={label} value={kept} onChange={(event) => setQuery({ [name]: event.currentTarget.value })}>
      <option value="">Any {label.toLowerCase()}</option>
      {[...new Set([...choices, kept])].filter(Boolean).map((choice) => (
        <option key={choice} value={choice}>
          {choice}
        </option>
      ))}
    </select>
  );
}

interface SwitchProps<Value> {
  label: string;
  choices: readonly (readonly [Value, string])[];
  value: NoInfer<Value>;
  onChange(value: NoInfer<Value>): void;
}

export function Switch<Value extends string>({ label, choices, value, onChange }: SwitchProps<Value>) {
  return (
    <fieldset class="switch" aria-label={label}>
      {choices.map(([choice, words]) => (
        <button key={choice} type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {words}
        </button>
      ))}
    </fieldset>
  );
}
