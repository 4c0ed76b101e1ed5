// Not a cookie: cookies ignore ports, so a dev server that an agent starts on this host would be sent it.
import { signal } from "@preact/signals";

const KEY = "belay.token";

/** A browser may forbid storage. The sign-in then lasts as long as the page. */
export function stored<Result>(use: (storage: Storage) => Result): Result | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

const read = (): string | null => stored((storage) => storage.getItem(KEY));

export const token = signal(read());

export function keepToken(value: string | null): void {
  stored((storage) => (value === null ? storage.removeItem(KEY) : storage.setItem(KEY, value)));
  token.value = value;
}

// Signing in or out in one tab holds for them all.
addEventListener("storage", () => {
  token.value = read();
});
