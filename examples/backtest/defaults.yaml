# Belay's default breakers, enforced.
lanes:
  macro: { agent: claude }
  news: { agent: claude }
  guardian: { agent: codex }
