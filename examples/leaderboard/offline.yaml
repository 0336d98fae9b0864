# A board that needs no key and no network:
#   sandtable leaderboard examples/freight -m examples/leaderboard/offline.yaml
user: scripted
k: 2
models:
  - {label: Reference, agent: reference}
  - {label: Careful, agent: "scripted:careful"}
  - {label: Naive, agent: "scripted:naive"}
