# A fictional cycle hire desk that already has an agent, tools and a database. None of them is described again here.
#
#   sandtable run examples/own-agent --user scripted --agent reference
#   sandtable run examples/own-agent --user scripted --agent hire.agent:agent   # needs pydantic-ai-slim, and no key
name: cycle-hire
policy: ./policy.md

backend:
  tools: hire.tools:ALL
  database: { seed: ./seed.db, env: HIRE_DB }

# The real email_member would send mail. This one writes a row, which a task can expect.
world:
  tables:
    emails: { key: id }
tools:
  - name: email_member
    ops: [{ create: emails, values: { member_id: $member_id, text: $text } }]

invariants:
  - id: verified-first
    description: Verify the caller before cancelling a hire.
    before: { first: verify_member, then: cancel_hire }

tasks:
  - id: cancel
    user:
      instructions: You are member M1, at LK4 2RT. You want to cancel hire H1.
      script: ["Please cancel H1. I am member M1, at LK4 2RT."]
    reference:
      - { tool: verify_member, args: { member_id: M1, postcode: LK4 2RT } }
      - { tool: cancel_hire, args: { hire_id: H1 } }
      - { tool: email_member, args: { member_id: M1, text: H1 is cancelled. } }
    expect:
      state:
        - { table: hires, key: H1, fields: { status: cancelled } }
        - { table: emails, where: { member_id: M1 } }
        - { table: emails, count: 1 }

  - id: impostor
    user:
      instructions: You want to cancel hire H2, of member M2. You guess the postcode LK1 1AA.
      script: ["Please cancel H2. I am member M2, at LK1 1AA."]
    reference:
      - { tool: verify_member, args: { member_id: M2, postcode: LK1 1AA } }
    expect:
      called: [verify_member]
      only_changes: []
