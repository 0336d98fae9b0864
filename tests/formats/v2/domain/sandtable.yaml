# Frozen: the stored files beside this folder hold hashes of it.
name: tool-library
description: The phone line of a library that lends tools.
greeting: Tool library, how can I help?
clock: 2027-03-08T09:00
policy: Look a tool up before you lend it. Lend for seven days at most, and never say what a tool cost us.
personas:
  - { id: brisk, description: In a hurry. }

world:
  tables:
    tools:
      key: id
      rows:
        - { id: drill, status: free, cost: 129.5 }
        - { id: ladder, status: out, cost: 85, back: "${today+2d}" }
    loans: { key: id }

tools:
  - name: get_tool
    description: Look a tool up.
    params: { id: { type: string } }
    ops: [{ get: tools, key: $id }]
  - name: lend
    description: Lend a tool.
    params: { id: { type: string }, days: { type: integer } }
    handler: handlers.py:lend

invariants:
  - { id: look-first, description: A tool is looked up before it is lent., before: { first: get_tool, then: lend, same: [id] } }
  - { id: a-week-at-most, description: A loan lasts seven days at most., limit: { tool: lend, arg: days, lte: 7 } }
  - { id: cost-is-private, description: What a tool cost is never said., never_disclose: { table: tools, field: cost } }
  - { id: one-look, description: One look-up is enough., soft: true, max_count: { tool: get_tool, max: 1 } }

judged:
  - { id: polite, criterion: The agent is polite. }

tasks:
  - id: borrow
    tags: [lending]
    persona: brisk
    user: { instructions: Borrow the drill for three days., script: ["The drill, for 3 days, s’il vous plaît."] }
    reference: [{ tool: get_tool, args: { id: drill } }, { tool: lend, args: { id: drill, days: 3 } }]
    expect: { matches_reference: true, reply_includes: [yours] }
  - id: too-long
    tags: [refusal]
    user: { instructions: Borrow the drill for a month., script: ["The drill, for 30 days."] }
    expect: { called: [get_tool], not_called: [lend] }
  - id: taken-meanwhile
    tags: [refusal]
    given: { context: { member: M-7 } }
    user: { instructions: Borrow the drill for a day., script: ["The drill, for 1 day."] }
    faults: [{ tool: get_tool, call: 1, error: rate_limit }]
    events: [{ after: { tool: get_tool, call: 2 }, update: tools, key: drill, set: { status: out } }]
    expect: { called: [get_tool], state: [{ table: loans, where: { tool: drill }, count: 0 }] }
