# Three failures in a row, and a cooldown that is longer than the 32 minutes between runs.
lanes:
  macro:
    agent: claude
    when_open: drop
    breakers: { evidence: { cooldown: 1h, max_cooldown: 2h } }
  news: { agent: claude }
  guardian: { agent: codex }
