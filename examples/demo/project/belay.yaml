# The project of `belay demo --serve`, which copies this folder. Every lane runs the scripted agent in ../agent.mjs.
project: demo-shop
lanes:
  features:
    agent: command
    command: [scripted-agent, "{prompt}"]
    hooks: true
    workspace: shop
    checks: [node test/cart.mjs]
    budget: { token_budget_per_task: 100k, time_budget_seconds: 10m, cost_budget_per_session: 1 }
  fixes:
    agent: command
    command: [scripted-agent, "{prompt}"]
    hooks: true
    workspace: search
    budget: { token_budget_per_task: 150k, time_budget_seconds: 10m, cost_budget_per_session: 2 }
  release:
    agent: command
    command: [scripted-agent, "{prompt}"]
    hooks: true
    workspace: release
    budget: { token_budget_per_task: 50k, time_budget_seconds: 5m }
  billing:
    agent: command
    command: [scripted-agent, "{prompt}"]
    hooks: true
    workspace: billing
    budget: { token_budget_per_task: 50k, time_budget_seconds: 5m }
  docs:
    agent: command
    command: [scripted-agent, "{prompt}"]
    hooks: true
    workspace: site
    budget: { token_budget_per_task: 200k, time_budget_seconds: 20m, cost_budget_per_session: 3 }
  primary:
    agent: command
    command: [scripted-agent, "{prompt}", "API Error: 529 Overloaded"]
    hooks: true
    fallback: [spare, backup]
    breakers: { threshold: 1 }
  spare:
    agent: command
    command: [scripted-agent, "{prompt}", "API Error: 401 Invalid API key"]
    hooks: true
    fallback: [backup]
  backup:
    agent: command
    command: [scripted-agent, "{prompt}"]
    hooks: true
failures:
  overloaded: { max_waits: 0 }
rules:
  - { tool: "effect:node", verdict: allow }
# The agent's fetch gives up after five minutes. Before then the job parks, and an approval queues it again.
approvals: { wait: 4m }
