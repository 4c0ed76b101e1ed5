import type { Lane } from "../../data/types.ts";
import { Icon } from "../../parts/icon.tsx";
import { BREAKER_TONES, worstOf } from "./breaker.tsx";

export function FallbackMap({ lanes }: { lanes: readonly Lane[] }) {
  const routes = lanes.filter(({ fallback }) => fallback.length > 0);
  function stop(name: string) {
    const { breakers = [], holds = [] } = lanes.find((lane) => lane.name === name) ?? {};
    const state = worstOf(breakers);
    const isHeld = state === "closed" && holds.length > 0;
    return (
      <span class={`stop ${isHeld ? "warn" : BREAKER_TONES[state]}`}>
        <span class="dot" />
        <span class="clip" title={name}>
          {name}
        </span>
        {state !== "closed" && <span class="toned small">{state.replace("_", "-")}</span>}
        {isHeld && <span class="toned small">held</span>}
      </span>
    );
  }
  return (
    <section class="card stack">
      <h2>Fallback map</h2>
      <p class="muted small">
        {routes.length > 0 ? (
          "While a lane is open, its jobs go to the first fallback that is fit and closed."
        ) : (
          <>
            No lane has a fallback. Give one <code>fallback: [LANE]</code> in <code>belay.yaml</code>, and its jobs move
            on when it fails.
          </>
        )}
      </p>
      {routes.map(({ name, fallback }) => (
        <div key={name} class="route">
          {stop(name)}
          <ol aria-label={`Fallbacks of ${name}, in order`}>
            {fallback.map((next) => (
              <li key={next}>
                <Icon name="arrow" />
                {stop(next)}
              </li>
            ))}
          </ol>
        </div>
      ))}
    </section>
  );
}
