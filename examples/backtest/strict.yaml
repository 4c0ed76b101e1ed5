# Shut a lane for two hours at its first failure.
lanes:
  macro: &strict
    agent: claude
    when_open: drop
    breakers: { threshold: 1, cooldown: 2h, max_cooldown: 8h }
  news: *strict
  guardian: { agent: codex }
