# The current policy: its breakers only watch.
breakers: { mode: observe }
lanes:
  macro: { agent: claude }
  news: { agent: claude }
  guardian: { agent: codex }
