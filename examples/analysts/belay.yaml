# A desk of scheduled analysts, three general lanes that stand in for one another, and a health check.
# Copy it to your project's root, and start `belay worker`.

lanes:
  codex: { agent: codex, fallback: cowork }
  cowork: { agent: claude, fallback: ron, capabilities: [data-collection] }
  ron: { agent: gemini, fallback: cowork }

  # No other lane has an analyst's tools, so there is no fallback. A late report is worthless, so an open lane drops it.
  analyst-macro: &analyst
    agent: claude
    account: desk
    roles: [analyst]
    capabilities: [data-collection]
    evidence: required
    when_open: drop
    breakers: { cooldown: 90m, max_cooldown: 6h }
  analyst-fundamental: *analyst
  analyst-technical: *analyst

  # It works from what the others wrote, and cannot collect data.
  analyst-pm:
    <<: *analyst
    roles: [portfolio]
    capabilities: []

  # Without its health check the desk is blind, so this lane is never shut for more than half an hour.
  guardian:
    agent: command
    command: [./scripts/health.sh]
    when_open: drop
    breakers: { threshold: 2, window: 60m, cooldown: 30m, max_cooldown: 30m }

roles:
  analyst:
    write: ["reports/**"]
    instructions: Collect today's data, and say where each figure comes from.
  portfolio:
    # With no shell or web tool, and with no `write`, it can only read files and write the artifact that it owes.
    tools: [Read, Write, Edit]
    instructions: Use only the analysts' reports under reports/.

title_rules:
  - { match: "^collect (macro|filings|prices|data)|데이터 수집", needs: data-collection }

schedules:
  macro:
    cron: "0 9-16 * * 1-5"
    timezone: Asia/Seoul
    agent: analyst-macro
    role: analyst
    title: Collect macro indicators {date}
    prompt: Update today's note on rates, currencies and indices.
    artifact: reports/{date}/macro.md
  fundamental:
    cron: "10 9-16 * * 1-5"
    timezone: Asia/Seoul
    agent: analyst-fundamental
    role: analyst
    title: Collect filings {date}
    prompt: Update today's note on filings and earnings.
    artifact: reports/{date}/fundamental.md
  technical:
    cron: "20 9-16 * * 1-5"
    timezone: Asia/Seoul
    agent: analyst-technical
    role: analyst
    title: Collect prices {date}
    prompt: Update today's note on prices and volumes.
    artifact: reports/{date}/technical.md
  portfolio:
    cron: "45 9-16 * * 1-5"
    timezone: Asia/Seoul
    agent: analyst-pm
    role: portfolio
    title: Portfolio view {date}
    prompt: Weigh the three notes in reports/{date}/, and recommend changes.
    artifact: reports/{date}/portfolio.md
  health:
    cron: "*/10 * * * *"
    agent: guardian
    role: reviewer
    prompt: Check the desk's services.
