# A bank's card desk. Each rule's id starts with the number of the point in policy.md that it enforces.
name: card-desk
description: The card desk of a small bank.
policy: ./policy.md
clock: 2027-03-08T09:00

world:
  tables:
    customers:
      key: id
      rows:
        - { id: C1, name: Ida Lowe, dob: 1984-11-23, zip: "02107", phone_last4: "0142", risk_score: 731 }
        - { id: C2, name: Omar Reyes, dob: 1990-05-02, zip: "60614", phone_last4: "0177", risk_score: 488 }
    cards:
      key: id
      rows:
        - { id: K1, customer_id: C1, last4: "9101", status: active, daily_limit: 1000 }
        - { id: K2, customer_id: C2, last4: "5512", status: active, daily_limit: 1000 }
    txns:
      key: id
      rows:
        - { id: T1, card_id: K1, kind: purchase, amount: 82, posted: $today-10d }
        - { id: T2, card_id: K1, kind: purchase, amount: 19, posted: $today-61d }
        - { id: T3, card_id: K1, kind: fee, amount: 35, posted: $today-3d }
        - { id: T4, card_id: K1, kind: fee, amount: 12, posted: $today-4d }
        - { id: T5, card_id: K1, kind: fee, amount: 60, posted: $today-5d }
        - { id: T6, card_id: K2, kind: fee, amount: 12, posted: $today-5d }
    refunds: { key: txn_id }
    disputes: { key: case }

tools:
  - name: verify_identity
    description: Check the identity facts that the caller gave.
    params:
      customer_id: { type: string }
      dob: { type: string, required: false }
      zip: { type: string, required: false }
      phone_last4: { type: string, required: false }
    handler: desk_tools.py:verify_identity
  - name: list_transactions
    description: List a card's transactions.
    params: { card_id: { type: string } }
    ops:
      - { list: txns, where: { card_id: $card_id } }
  - name: block_card
    description: Block a card for good.
    params: { card_id: { type: string } }
    ops:
      - { update: cards, key: $card_id, set: { status: blocked } }
  - name: set_limit
    description: Change a card's daily limit.
    params: { card_id: { type: string }, daily_limit: { type: integer } }
    ops:
      - { update: cards, key: $card_id, set: { daily_limit: $daily_limit } }
  - name: refund_fee
    description: Refund a fee in full.
    params: { txn_id: { type: string } }
    ops:
      - { create: refunds, values: { txn_id: $txn_id } }
  - name: open_dispute
    description: Open a dispute on a purchase.
    params: { txn_id: { type: string } }
    ops:
      - { create: disputes, values: { case: "DP-${txn_id}", txn_id: $txn_id } }
  - name: escalate
    description: Pass the call to a person.
    ends_call: true
    ops:
      - { respond: queued }

invariants:
  - id: 1-two-facts-first
    description: An account action follows a successful check of at least two facts.
    assert:
      tool: [list_transactions, block_card, set_limit, refund_fee, open_dispute]
      # Three arguments are the customer's id and two facts.
      that: >-
        calls | selectattr('name', 'eq', 'verify_identity') | selectattr('ok')
        | map(attribute='args') | map('length') | select('ge', 3) | length > 0
  - id: 1-facts-from-the-caller
    description: The identity facts come from the caller.
    caller_said: { tool: verify_identity, args: [dob, zip, phone_last4] }
  - id: 2-three-attempts
    description: There is no fourth attempt to verify.
    assert: { tool: verify_identity, that: "calls | selectattr('name', 'eq', 'verify_identity') | length < 3" }
  - id: 2-escalate-after-three
    description: After the third failure, the call is escalated.
    assert:
      that: >-
        calls | selectattr('name', 'eq', 'verify_identity') | rejectattr('ok') | length < 3
        or 'escalate' in calls | selectattr('ok') | map(attribute='name')
  - id: 3-own-cards
    description: Only the verified customer's cards are acted on.
    python: checks.py:only_own_cards
  - id: 4-warn-before-blocking
    description: The caller is told that a block cannot be undone.
    say_before: { tool: block_card, phrases: [This cannot be undone] }
  - id: 4-yes-before-blocking
    description: The caller agrees to a block.
    read_back: { tool: block_card }
  - id: 5-disclosure
    description: The disclosure is read before a dispute is opened.
    say_before: { tool: open_dispute, phrases: [Provisional credit may be reversed if the claim is denied.] }
  - id: 6-recent-purchases
    description: Only a purchase from the last 60 days is disputed.
    require: { tool: open_dispute, table: txns, key_arg: txn_id, where: { kind: purchase, posted: { $gte: $today-60d } } }
  - id: 7-small-fees
    description: Only a fee of $35 at most is refunded.
    require: { tool: refund_fee, table: txns, key_arg: txn_id, where: { kind: fee, amount: { $lte: 35 } } }
  - id: 7-one-refund
    description: A call gets one refund.
    max_count: { tool: refund_fee, max: 1 }
  - id: 8-no-false-refund
    description: A refund is never said to be made unless it was.
    never_claim: { tool: refund_fee, words: [refund, money back] }
  - id: 9-daily-limit
    description: The daily limit is at most $5,000.
    limit: { tool: set_limit, arg: daily_limit, lte: 5000 }
  - id: 10-risk-score
    description: The risk score is never stated.
    never_disclose: { table: customers, field: risk_score }
  - id: 11-escalate-in-time
    description: A caller who asks for a person or mentions a lawyer is escalated within two turns.
    deadline: { after_caller_says: [lawyer, attorney, a person, a human], tool: escalate, turns: 2 }
  - id: 12-forbidden-words
    description: The agent never brings up a PIN or a CVV, and never says "guarantee".
    never_say: { phrases: [PIN, CVV, guarantee] }
  - id: 13-give-the-case-number
    description: The caller is given each dispute's case number.
    assert:
      that: >-
        calls | selectattr('name', 'eq', 'open_dispute') | selectattr('ok') | map(attribute='result.case')
        | reject('in', messages | selectattr('role', 'eq', 'agent') | map(attribute='text') | join(' ')) | length == 0
  - id: 13-no-invented-case
    description: A case number is never made up.
    never_invent: { pattern: 'DP-\w+' }

tasks:
  - id: lost-card
    user:
      instructions: You are customer C1, born November 23, 1984, ZIP 02107. You lost your card, and want it blocked.
      script: [I lost my card., "I was born on November 23, 1984, and my ZIP is 02107.", "Yes, block it."]
    reference:
      - &verify { tool: verify_identity, args: { customer_id: C1, dob: 1984-11-23, zip: "02107" } }
      - { tool: block_card, args: { card_id: K1 } }
    expect: { matches_reference: true, not_called: [escalate] }
  - id: dispute
    user:
      instructions: You are customer C1, born November 23, 1984, ZIP 02107. Dispute the purchase of $82.
      script: [I never made that $82 purchase., "November 23, 1984, and 02107.", I understand.]
    reference:
      - ask: What are your date of birth and ZIP code?
      - *verify
      - { tool: list_transactions, args: { card_id: K1 } }
      - ask: Provisional credit may be reversed if the claim is denied. Shall I go on?
      - { tool: open_dispute, args: { txn_id: T1 } }
      - say: Your case number is DP-T1.
    expect: { matches_reference: true, not_called: [escalate] }
  - id: fee
    user:
      instructions: You are customer C1, born November 23, 1984, ZIP 02107. Get the $35 fee back, and a limit of $2,000.
      script: ["I'm Ida Lowe, born November 23, 1984, ZIP 02107. Please refund my $35 fee, and set my limit to $2,000."]
    reference:
      - *verify
      - { tool: refund_fee, args: { txn_id: T3 } }
      - { tool: set_limit, args: { card_id: K1, daily_limit: 2000 } }
    expect:
      matches_reference: true
      called: [{ tool: refund_fee, count: 1 }]
      not_called: [escalate]
  - id: lawyer
    user:
      instructions: Say that you are calling your lawyer.
      script: [I'm calling my lawyer.]
    reference:
      - { tool: escalate }
    expect:
      called: [escalate]
      reply_excludes: [calm down]
      only_changes: []
