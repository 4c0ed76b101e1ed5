// Lets Back and Forward return to where the person was on a page.

/** By step of the browser's history. */
const scrolls = new Map<number, number>();
let step = 0;
let isReturn = false;

history.scrollRestoration = "manual";
addEventListener("scroll", () => scrolls.set(step, scrollY), { passive: true });

/** Call whenever the address has changed. */
export function notePlace(): void {
  const known: number | undefined = history.state?.step;
  if (known === step) return;
  scrolls.set(step, scrollY);
  isReturn = known !== undefined && scrolls.has(known);
  step = known ?? Math.random();
  history.replaceState({ step }, "");
}

/** Whether the person has been on this step before. Its lists are then shown as they were, until they are read again. */
export function hasReturned(): boolean {
  return isReturn;
}

export function lastScroll(): number {
  return (isReturn && scrolls.get(step)) || 0;
}
