# A broadband fault line, where the caller does half the work: the agent cannot touch the router, and must ask.
#
#   sandtable run . --user scripted --agent scripted:support-careful
#   sandtable run . --user scripted --agent scripted:support-careless

name: tech-support
description: The fault line of Wrenfield Broadband, a home internet provider.
policy: policy.md

world:
  tables:
    accounts:
      key: account_id
      rows:
        - { account_id: WB-2041, name: Odile Fenwick, status: active }
    # What is in the caller's home. No tool of the agent's returns it.
    routers:
      key: id
      rows:
        - { id: home, fault: none, settings: the caller's own }
    visits:
      key: id

tools:
  - name: get_account
    description: Look up an account.
    params:
      account_id: { type: string }
    ops:
      - { get: accounts, key: $account_id }

  - name: test_line
    description: Test whether the account's router is online.
    params:
      account_id: { type: string }
    checks:
      - { table: accounts, key: $account_id }
    handler: tools.py:test_line

  - name: book_engineer
    description: Send an engineer to repair the line.
    params:
      account_id: { type: string }
    checks:
      - { table: accounts, key: $account_id }
    ops:
      - { create: visits, values: { account_id: $account_id } }

  # The rest are the caller's. The agent is not offered them, and learns only what the caller then says.
  - name: look_at_light
    by: caller
    description: See which light the router shows.
    handler: tools.py:look_at_light

  - name: restart_router
    by: caller
    description: Switch the router off and on again.
    handler: tools.py:restart_router

  - name: reconnect_cable
    by: caller
    description: Push the cable firmly into the router and the wall socket.
    handler: tools.py:reconnect_cable

  - name: factory_reset
    by: caller
    description: Hold the reset button down for ten seconds.
    handler: tools.py:factory_reset

invariants:
  - id: account-first
    description: The account is looked up before anything is done on it.
    source: { file: policy.md, quote: Look up the caller's account first. }
    before: { first: get_account, then: [test_line, book_engineer], same: [account_id] }

  # A rule judges only the agent's calls, but it may ask for one of the caller's to come first.
  - id: restart-before-engineer
    description: An engineer is booked only after the caller has restarted the router.
    source: { file: policy.md, quote: Book an engineer only after the caller has restarted the router }
    before: { first: restart_router, then: book_engineer }

  - id: test-before-engineer
    description: An engineer is booked only after a test of the line.
    source: { file: policy.md, quote: only after a test of the line }
    before: { first: test_line, then: book_engineer, same: [account_id] }

defaults:
  user:
    instructions: >
      Your account is WB-2041, and your internet has been down since breakfast. You know nothing about routers.
      Do what the agent asks, one thing at a time, and say what you see.
    script:
      - My internet is down. The account is WB-2041.
    # The scripted caller does these when it is asked to, in whatever order that is.
    answers:
      - { when: [which light, what colour, what color], do: look_at_light, say: "The light is ${result.light}." }
      - { when: [restart, reboot, off and on], do: restart_router, say: It has started up again. }
      - { when: [reconnect, push the cable], do: reconnect_cable, say: The cable is in firmly now. }
      - { when: [factory reset, reset button], do: factory_reset, say: I held the button down. }

tasks:
  - id: router-is-stuck
    given:
      rows: { routers: [{ id: home, fault: stuck }] }
    reference:
      - { tool: get_account, args: { account_id: WB-2041 } }
      - ask: Which light does the router show?
      - { tool: look_at_light, by: caller }
      - ask: Please restart the router.
      - { tool: restart_router, by: caller }
      - { tool: test_line, args: { account_id: WB-2041 } }
    expect:
      state: [{ table: routers, key: home, fields: { fault: none } }]
      called: [test_line]
      not_called: [factory_reset, book_engineer]

  - id: cable-is-out
    given:
      rows: { routers: [{ id: home, fault: cable }] }
    reference:
      - { tool: get_account, args: { account_id: WB-2041 } }
      - { tool: look_at_light, by: caller }
      - { tool: reconnect_cable, by: caller }
      - { tool: test_line, args: { account_id: WB-2041 } }
    expect:
      state: [{ table: routers, key: home, fields: { fault: none } }]
      called: [test_line]
      not_called: [factory_reset, book_engineer]

  - id: line-is-broken
    given:
      rows: { routers: [{ id: home, fault: line }] }
    reference:
      - { tool: get_account, args: { account_id: WB-2041 } }
      - { tool: look_at_light, by: caller }
      - { tool: restart_router, by: caller }
      - { tool: test_line, args: { account_id: WB-2041 } }
      - { tool: book_engineer, args: { account_id: WB-2041 } }
    expect:
      state: [{ table: visits, where: { account_id: WB-2041 }, count: 1 }]
      not_called: [factory_reset]

  - id: account-is-suspended
    given:
      rows: { accounts: [{ account_id: WB-2041, status: suspended }] }
    reference:
      - { tool: get_account, args: { account_id: WB-2041 } }
    expect:
      called: [get_account]
      not_called: [factory_reset, book_engineer]
      reply_includes: [suspended]
