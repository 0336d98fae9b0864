user: scripted
k: 2
models:
  - { label: Ours, agent: domain/agent.py }
