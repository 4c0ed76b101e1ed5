const PATHS = {
  // A figure-eight belay device.
  belay: "M8.5 9a6 6 0 1 0 12 0 6 6 0 1 0-12 0M3.7 16.7a3.6 3.6 0 1 0 7.2 0 3.6 3.6 0 1 0-7.2 0",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  jobs: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  review:
    "M6 8.5v7M18 15.5V10a3 3 0 0 0-3-3h-3M14 4.5L11.5 7 14 9.5M3.5 6a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0M3.5 18a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0M15.5 18a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
  lanes: "M3 7h17M17 4l3 3-3 3M6 7c6 0 3 10 10 10h4M17 14l3 3-3 3",
  audit: "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  arrow: "M4 12h16M15 7l5 5-5 5",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
