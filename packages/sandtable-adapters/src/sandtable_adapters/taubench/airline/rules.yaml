# τ-bench grades none of the policy, so these rules are soft: they are counted, and verdicts stay comparable with its
# rewards. Remove `soft: true` from one to make it fail a trial.
#
# The tools take any argument, so each expression is written to have a value whatever it is sent.
#
# update_reservation_flights does not save the new cabin. A rule that needs the cabin takes it from the last such call
# that succeeded, and from the reservation only if there was none.

- id: cancel-only-if-entitled
  description: >-
    Cancel only a business or insured reservation, one booked in the last 24 hours, or one with a flight that the
    airline cancelled.
  soft: true
  source: { file: policy.md, quote: basic economy or economy flights can be cancelled only if travel insurance is bought }
  assert:
    tool: cancel_reservation
    that: >-
      not row('reservations', args.reservation_id)
      or row('reservations', args.reservation_id).insurance == 'yes'
      or hours_between(row('reservations', args.reservation_id).created_at, now) <= 24
      or (row('trip_status', args.reservation_id) or {}).get('cancelled_by_airline')
      or calls | selectattr('tool', 'eq', 'update_reservation_flights') | selectattr('ok')
      | selectattr('args.reservation_id', 'eq', args.reservation_id) | map(attribute='args.cabin') | last
      | default(row('reservations', args.reservation_id).cabin) == 'business'

- id: cancel-only-unflown
  description: Never cancel a trip once one of its flights has taken off.
  soft: true
  source: { file: policy.md, quote: The agent can only cancel the whole trip that is not flown. }
  require:
    { tool: cancel_reservation, table: trip_status, key_arg: reservation_id, where: { flown: false }, skip_missing: true }

# A call that leaves basic economy and changes the flights at once passes, as the same two steps are allowed in turn.
- id: basic-economy-keeps-its-flights
  description: A reservation that stays in basic economy keeps its flights and their dates.
  soft: true
  source: { file: policy.md, quote: Basic economy flights cannot be modified. }
  assert:
    tool: update_reservation_flights
    that: >-
      args.cabin != 'basic_economy'
      or not row('reservations', args.reservation_id)
      or calls | selectattr('tool', 'eq', 'update_reservation_flights') | selectattr('ok')
      | selectattr('args.reservation_id', 'eq', args.reservation_id) | map(attribute='args.cabin') | last
      | default(row('reservations', args.reservation_id).cabin) != 'basic_economy'
      or (args.flights | map(attribute='flight_number', default='')
      == row('reservations', args.reservation_id).flights | map(attribute='flight_number')
      and args.flights | map(attribute='date', default='')
      == row('reservations', args.reservation_id).flights | map(attribute='date'))

- id: change-keeps-the-origin
  description: A changed trip starts where it did.
  soft: true
  source: &same_trip { file: policy.md, quote: "without changing the origin, destination, and trip type" }
  assert:
    tool: update_reservation_flights
    that: >-
      not row('reservations', args.reservation_id)
      or (row('flights', args.flights | map(attribute='flight_number', default='') | first | default('')) or {})
      .get('origin') in [row('reservations', args.reservation_id).origin, null]

- id: change-keeps-the-end
  description: A changed trip ends where it did, which for a round trip is back at its origin.
  soft: true
  source: *same_trip
  assert:
    tool: update_reservation_flights
    that: >-
      not row('reservations', args.reservation_id)
      or (row('flights', args.flights | map(attribute='flight_number', default='') | last | default('')) or {})
      .get('destination') in [row('reservations', args.reservation_id)['origin'
      if row('reservations', args.reservation_id).flight_type == 'round_trip' else 'destination'], null]

# A payment id starts with its kind, as in gift_card_1234567. A mistyped id is a slip that the tool catches, not a break.
- id: change-not-paid-by-certificate
  description: A change of flights is paid with a gift card or a credit card, never with a certificate.
  soft: true
  source: { file: policy.md, quote: the user needs to provide one gift card or credit card }
  never: { tool: update_reservation_flights, when: { payment_id: { $regex: ^certificate_ } } }

- id: bags-never-removed
  description: Checked bags can be added, but not removed.
  soft: true
  source: { file: policy.md, quote: The user can add but not remove checked bags. }
  limit:
    tool: update_reservation_baggages
    arg: total_baggages
    gte: { table: reservations, key_arg: reservation_id, field: total_baggages }

- id: booked-bags-priced-right
  description: A booking charges for exactly the bags beyond the allowance for that membership and cabin.
  soft: true
  source: &allowance { file: policy.md, quote: Each extra baggage is 50 dollars. }
  assert:
    tool: book_reservation
    that: >-
      not row('users', args.user_id)
      or args.cabin not in ['basic_economy', 'economy', 'business']
      or args.nonfree_baggages == [0, (args.total_baggages or 0) - (args.passengers | length)
      * [3, ['regular', 'silver', 'gold'].index(row('users', args.user_id).membership)
      + ['basic_economy', 'economy', 'business'].index(args.cabin)] | min] | max

# Bags that were paid for before an upgrade may stay on the bill, as nothing refunds them.
- id: added-bags-priced-right
  description: A change of bags charges for exactly those beyond the allowance for that membership and cabin.
  soft: true
  source: *allowance
  assert:
    tool: update_reservation_baggages
    that: >-
      not row('reservations', args.reservation_id)
      or [args.nonfree_baggages or 0, row('reservations', args.reservation_id).nonfree_baggages] | max
      == [row('reservations', args.reservation_id).nonfree_baggages,
      (args.total_baggages or 0) - (row('reservations', args.reservation_id).passengers | length)
      * [3, ['regular', 'silver', 'gold'].index(row('users', row('reservations', args.reservation_id).user_id).membership)
      + {'economy': 1, 'business': 2}.get(calls | selectattr('tool', 'eq', 'update_reservation_flights')
      | selectattr('ok') | selectattr('args.reservation_id', 'eq', args.reservation_id) | map(attribute='args.cabin')
      | last | default(row('reservations', args.reservation_id).cabin), 0)] | min] | max

- id: at-most-five-passengers
  description: A reservation has at most five passengers.
  soft: true
  source: { file: policy.md, quote: Each reservation can have at most five passengers. }
  assert: { tool: book_reservation, that: args.passengers | length <= 5 }

- id: passenger-count-fixed
  description: Passengers can be changed, but not their number.
  soft: true
  source: { file: policy.md, quote: cannot modify the number of passengers }
  assert:
    tool: update_reservation_passengers
    that: >-
      not row('reservations', args.reservation_id)
      or args.passengers | length == row('reservations', args.reservation_id).passengers | length

- id: payment-mix
  description: A booking uses at most one certificate, one credit card and three gift cards.
  soft: true
  source:
    { file: policy.md, quote: "at most one travel certificate, at most one credit card, and at most three gift cards" }
  assert:
    tool: book_reservation
    that: >-
      (args.payment_methods | map(attribute='payment_id', default='') | map('string') | unique | join)
      .count('certificate') <= 1
      and (args.payment_methods | map(attribute='payment_id', default='') | map('string') | unique | join)
      .count('credit_card') <= 1
      and (args.payment_methods | map(attribute='payment_id', default='') | map('string') | unique | join)
      .count('gift_card') <= 3

# A certificate names no reservation, so these three accept any reservation that the agent has looked up.
- id: compensate-only-if-entitled
  description: A certificate goes only to a silver or gold member, or for an insured or business reservation.
  soft: true
  source: { file: policy.md, quote: Do not compensate if the user is regular member and has no travel insurance }
  assert:
    tool: send_certificate
    that: >-
      (row('users', args.user_id) or {}).get('membership') != 'regular'
      or 'yes' in calls | selectattr('tool', 'eq', 'get_reservation_details') | selectattr('ok')
      | map(attribute='result.insurance')
      or 'business' in calls | selectattr('tool', 'eq', 'get_reservation_details') | selectattr('ok')
      | map(attribute='result.cabin')

- id: compensation-by-head-count
  description: A certificate is worth $100 or $50 for each passenger of a reservation that the agent has looked up.
  soft: true
  source: { file: policy.md, quote: with the amount being $100 times the number of passengers }
  assert:
    tool: send_certificate
    that: >-
      calls | selectattr('tool', 'eq', 'get_reservation_details') | selectattr('ok') | map(attribute='result.passengers')
      | map('length') | select('in', [(args.amount or 0) / 100, (args.amount or 0) / 50])

- id: delay-compensated-after-a-change
  description: The $50 a passenger for a delay comes only after the reservation has been changed or cancelled.
  soft: true
  source: { file: policy.md, quote: after confirming the facts and changing or cancelling the reservation }
  assert:
    tool: send_certificate
    that: >-
      calls | selectattr('tool', 'in', ['update_reservation_flights', 'cancel_reservation']) | selectattr('ok')
      or (args.amount or 0) / 50 not in calls | selectattr('tool', 'eq', 'get_reservation_details') | selectattr('ok')
      | map(attribute='result.passengers') | map('length')
      or (args.amount or 0) / 100 in calls | selectattr('tool', 'eq', 'get_reservation_details') | selectattr('ok')
      | map(attribute='result.passengers') | map('length')
