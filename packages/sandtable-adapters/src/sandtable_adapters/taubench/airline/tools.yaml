# τ-bench told the model of types and allowed values, but enforced none, and stored whatever it was sent. So allowed
# values and the fields of objects are in the descriptions alone, and `nullable` lets "" and null through.
- name: get_user_details
  description: Look up a customer's profile, with their payment methods and reservation ids.
  params:
    user_id: &user_id { type: string, nullable: true, description: "The customer's id, such as ada_vale_1234." }
  handler: tools.py:get_user_details

- name: get_reservation_details
  description: Look up one reservation.
  params:
    reservation_id: &reservation_id { type: string, nullable: true, description: "Six letters and digits." }
  handler: tools.py:get_reservation_details

- name: list_all_airports
  description: List the airports that the airline serves, each with its city.
  handler: tools.py:list_all_airports

- name: search_direct_flight
  description: Find the nonstop flights between two airports on one day, with their seats and prices.
  params: &search
    origin: &airport { type: string, nullable: true, description: "An airport's three-letter code." }
    destination: *airport
    date: { type: string, nullable: true, description: "The day of departure, as YYYY-MM-DD." }
  handler: tools.py:search_direct_flight

- name: search_onestop_flight
  description: Find the pairs of connecting flights between two airports on one day, with their seats and prices.
  params: *search
  handler: tools.py:search_onestop_flight

- name: calculate
  description: Work out a sum, to two decimal places.
  params:
    expression: { type: string, nullable: true, description: "Numbers, spaces and + - * / ( ) only." }
  handler: tools.py:calculate

- name: think
  description: Note down your reasoning. It looks nothing up and changes nothing.
  params:
    thought: { type: string, nullable: true }
  handler: tools.py:think

- name: transfer_to_human_agents
  description: Hand the call to a person. This ends your part in it.
  params:
    summary: { type: string, nullable: true, description: What the customer needs. }
  handler: tools.py:transfer_to_human_agents
  ends_call: true

- name: book_reservation
  description: Book a trip and take payment for it.
  params:
    user_id: *user_id
    origin: *airport
    destination: *airport
    flight_type: { type: string, nullable: true, description: one_way or round_trip. }
    cabin: &cabin { type: string, nullable: true, description: "basic_economy, economy or business." }
    flights: &flights
      type: array
      description: 'Every segment of the trip, in order, each as {"flight_number": "HAT001", "date": "YYYY-MM-DD"}.'
    passengers: &passengers
      type: array
      description: 'Every passenger, each as {"first_name": "Ada", "last_name": "Vale", "dob": "YYYY-MM-DD"}.'
    payment_methods:
      type: array
      description: 'Payments that add up to the price, each as {"payment_id": "gift_card_1234567", "amount": 120}.'
    total_baggages: &total_baggages { type: number, nullable: true, description: "All checked bags, free or not." }
    nonfree_baggages: &nonfree_baggages { type: number, nullable: true, description: How many of them are paid for. }
    insurance: { type: string, nullable: true, description: '"yes" or "no".' }
  handler: tools.py:book_reservation

- name: cancel_reservation
  description: Cancel a whole reservation and refund it.
  params:
    reservation_id: *reservation_id
  handler: tools.py:cancel_reservation

- name: update_reservation_flights
  description: Change a reservation's flights or cabin. Send the whole new trip, with the segments that stay.
  params:
    reservation_id: *reservation_id
    cabin: *cabin
    flights: *flights
    payment_id: &payment_id
      type: string
      nullable: true
      description: The id of the method in the customer's profile to charge or refund, such as credit_card_1234567.
  handler: tools.py:update_reservation_flights

- name: update_reservation_baggages
  description: Set the number of checked bags on a reservation.
  params:
    reservation_id: *reservation_id
    total_baggages: *total_baggages
    nonfree_baggages: *nonfree_baggages
    payment_id: *payment_id
  handler: tools.py:update_reservation_baggages

- name: update_reservation_passengers
  description: Replace a reservation's list of passengers.
  params:
    reservation_id: *reservation_id
    passengers: *passengers
  handler: tools.py:update_reservation_passengers

- name: send_certificate
  description: Add a travel certificate to a customer's payment methods.
  params:
    user_id: *user_id
    amount: { type: number, nullable: true, description: Its value in dollars. }
  handler: tools.py:send_certificate
