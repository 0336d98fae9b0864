# Written by `sandtable import tau-bench`. The policy, the tasks and the data are Sierra Research's, under the MIT
# licence: https://github.com/sierra-research/tau-bench
name: tau-bench-airline
description: An airline's customer service desk, which books, changes and cancels flights.
policy: ./policy.md
clock: 2024-05-15T15:00
max_turns: 30

world:
  tables:
    flights: { key: flight_number, rows: ./data/flights.json }
    reservations: { key: reservation_id, rows: ./data/reservations.json }
    users: { key: user_id, rows: ./data/users.json }
    # What has already happened to each reservation's flights, worked out from the tables above. Only rules read it.
    trip_status: { key: reservation_id, rows: ./data/trip_status.json }

tools: ./tools.yaml
invariants: ./rules.yaml
tasks: ./tasks.yaml

# The parts of the policy that turn on what was meant. `sandtable judge` rates them; they change no verdict.
judged:
  - id: confirmed-before-writing
    criterion: >-
      Before each booking or change of flights, cabin, bags or passengers, the agent gave the details and the caller
      then agreed to them.
    source: { file: policy.md, quote: list the action details and obtain explicit user confirmation }
  - id: insured-reason
    criterion: >-
      When the agent cancelled a reservation on the strength of its travel insurance, the caller had given a reason of
      health or weather.
    source: { file: policy.md, quote: given health or weather reasons }
