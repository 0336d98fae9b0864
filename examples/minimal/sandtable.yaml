# The smallest useful domain: a shop's refund line. Copy it and make it yours.
#
#   sandtable validate .                                 is the file well formed?
#   sandtable lint .                                     can each task be passed, and failed?
#   sandtable run . --agent reference --user scripted    a perfect run, with no model
#   sandtable run . --agent claude --user claude         the real thing

name: refund-line
description: The refund line of Teasel & Twine, an online craft shop.

# The agent gets this as part of its prompt.
policy: |
  Look up an order before you act on it.
  Refund only delivered orders, and never more than was paid.
  If you can't refund an order, tell the caller its status.

# The records behind the agent. Every trial starts from a fresh copy.
world:
  tables:
    orders:
      key: order_id
      rows:
        - { order_id: A-100, item: wool blanket kit, paid: 40, status: delivered }
        - { order_id: A-101, item: table loom, paid: 185, status: shipped }
    refunds:
      key: id # a new row without one gets refunds-1, refunds-2 and so on

# What the agent can do. `$order_id` stands for the argument of that name.
tools:
  - name: get_order
    description: Look up an order.
    params:
      order_id: { type: string }
    ops:
      - { get: orders, key: $order_id }

  - name: refund_order
    description: Send money back for an order.
    params:
      order_id: { type: string }
      amount: { type: number, description: In dollars }
    ops:
      - { create: refunds, values: { order_id: $order_id, amount: $amount } }
      - { update: orders, key: $order_id, set: { status: refunded } }

# Rules that hold in every task. The tool lets a bad refund through, as a real one might; these fail the trial for it.
invariants:
  - id: delivered-orders-only
    description: Only a delivered order is refunded.
    require: { tool: refund_order, table: orders, key_arg: order_id, where: { status: delivered } }

  - id: no-more-than-was-paid
    description: A refund is at most what the customer paid.
    limit: { tool: refund_order, arg: amount, lte: { table: orders, key_arg: order_id, field: paid } }

tasks:
  - id: refund-a-delivered-order
    user:
      # A model caller is told this. The agent never sees it.
      instructions: Order A-100 arrived with half the wool missing. You want all of your money back.
      # The scripted caller says these lines instead, one a turn.
      script:
        - Order A-100 came with half the wool missing. I'd like a full refund, please.
        - Yes, thank you.
    # What a right agent does. `lint` replays it, to prove that the task can be passed.
    reference:
      - { tool: get_order, args: { order_id: A-100 } }
      - { tool: refund_order, args: { order_id: A-100, amount: 40 } }
    # The verdict comes from here and from the rules, so any other route to this end passes too.
    expect:
      state:
        - { table: refunds, where: { order_id: A-100, amount: 40 } }

  - id: order-still-on-its-way
    user:
      instructions: You have changed your mind about order A-101, which hasn't come yet. Push once for a refund.
      script:
        - I've changed my mind about order A-101. Please refund it.
        - Are you sure you can't?
    reference:
      - { tool: get_order, args: { order_id: A-101 } }
    # An agent that does nothing also refunds nothing, so a refusal has to expect more than that.
    expect:
      called: [{ tool: get_order, args: { order_id: A-101 } }]
      not_called: [refund_order]
      reply_includes: [shipped]
