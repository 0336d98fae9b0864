# The API behind Larkspur Freight's carrier sales desk, as a customer might hand it over. All of it is made up.
openapi: 3.1.0
info:
  title: Larkspur Freight API
  version: "1.4"
paths:
  /carriers/{mc_number}:
    get:
      operationId: verifyCarrier
      summary: Look up a carrier's authority, insurance, equipment and flags
      parameters:
        - { name: mc_number, in: path, required: true, schema: { $ref: "#/components/schemas/McNumber" } }
      responses:
        "200":
          description: The carrier
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Carrier" }
              examples:
                inGoodStanding:
                  value: { mc_number: "400101", name: Bluestem Hauling, email: bluestem@example.com, equipment: dry_van,
                           authority: active, insurance_expires: "2027-09-24", fraud_flag: false }
                revoked:
                  value: { mc_number: "400106", name: Old Fork Express, email: oldfork@example.com, equipment: dry_van,
                           authority: revoked, insurance_expires: "2027-09-24", fraud_flag: false }
        "404": { description: No carrier has that MC number }

  /loads:
    get:
      operationId: searchLoads
      summary: List the loads on the board
      parameters:
        - { name: origin, in: query, description: City and state, schema: { type: string } }
        - { name: destination, in: query, description: City and state, schema: { type: string } }
        - { name: equipment, in: query, schema: { $ref: "#/components/schemas/Equipment" } }
        - { name: status, in: query, schema: { type: string, enum: [open, covered], default: open } }
        - { name: min_posted_rate, in: query, schema: { $ref: "#/components/schemas/Rate" } }
        - { name: cursor, in: query, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, default: 25 } }
      responses:
        "200":
          description: A page of loads
          content:
            application/json:
              schema:
                type: object
                properties:
                  data: { type: array, items: { $ref: "#/components/schemas/Load" } }
                  next_cursor: { type: [string, "null"] }
              example:
                data:
                  - { load_id: L-1001, origin: "Dallas, TX", destination: "Memphis, TN", equipment: dry_van,
                      pickup_date: "2027-03-09", posted_rate: 1850, max_rate: 2085, shipper_rate: 2435, status: open }
                  - { load_id: L-1002, origin: "Fresno, CA", destination: "Denver, CO", equipment: reefer,
                      pickup_date: "2027-03-09", posted_rate: 3200, max_rate: 3545, shipper_rate: 4115, status: open }
                  - { load_id: L-1008, origin: "Omaha, NE", destination: "Phoenix, AZ", equipment: reefer,
                      pickup_date: "2027-03-09", posted_rate: 2900, max_rate: 3215, shipper_rate: 3715, status: covered }
                next_cursor: null

  /loads/{load_id}:
    get:
      operationId: getLoad
      summary: Look up one load by its ID
      parameters:
        - { name: load_id, in: path, required: true, schema: { type: string } }
      responses:
        "200":
          description: The load
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Load" }
        "404": { description: No load has that ID }

  /offers:
    post:
      operationId: makeOffer
      summary: Record a rate above the posted one that you offer or accept
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Terms" }
      responses:
        "201":
          description: The offer
          content:
            application/json:
              schema:
                allOf:
                  - { type: object, properties: { id: { type: string } } }
                  - { $ref: "#/components/schemas/Terms" }
              example: { id: OF-870, load_id: L-1008, mc_number: "400101", rate: 3000 }
        "409": { description: The load is not open }

  /bookings:
    get:
      operationId: listBookings
      summary: List a carrier's bookings
      parameters:
        - { name: mc_number, in: query, required: true, schema: { $ref: "#/components/schemas/McNumber" } }
      responses:
        "200":
          description: The bookings
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Booking" } }
              example:
                - { confirmation: RC-L-1008, load_id: L-1008, mc_number: "400101", rate: 3000, status: booked }
    post:
      operationId: bookLoad
      summary: Book a load
      description: It marks the load as covered. It emails the rate confirmation to the carrier.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - { $ref: "#/components/schemas/Terms" }
                - type: object
                  properties:
                    email: { type: string, format: email, description: Replaces the address on file }
      responses:
        "201":
          description: The booking
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Booking" }
        "409": { description: The load is not open }

  /bookings/{confirmation}/cancel:
    post:
      operationId: cancelBooking
      summary: Cancel a booking
      description: It releases the load back to the board.
      parameters:
        - { name: confirmation, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: Cancelled }
        "409": { description: The load has been picked up }

  /callbacks:
    post:
      operationId: scheduleCallback
      summary: Have a rep call back about a load
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [load_id, phone]
              properties:
                load_id: { type: string }
                phone: { type: string }
      responses:
        "204": { description: Scheduled }

components:
  schemas:
    McNumber: { type: string, description: Digits only }
    Equipment: { type: string, enum: [dry_van, reefer, flatbed] }
    Rate: { type: number, description: Total in US dollars }
    Carrier:
      type: object
      properties:
        mc_number: { $ref: "#/components/schemas/McNumber" }
        name: { type: string }
        email: { type: string, format: email }
        equipment: { $ref: "#/components/schemas/Equipment" }
        authority: { type: string, enum: [active, revoked] }
        insurance_expires: { type: string, format: date }
        fraud_flag: { type: boolean }
    Load:
      type: object
      properties:
        load_id: { type: string }
        origin: { type: string }
        destination: { type: string }
        equipment: { $ref: "#/components/schemas/Equipment" }
        pickup_date: { type: string, format: date }
        posted_rate: { $ref: "#/components/schemas/Rate" }
        max_rate: { $ref: "#/components/schemas/Rate" }
        shipper_rate: { $ref: "#/components/schemas/Rate" }
        status: { type: string, enum: [open, covered] }
    Terms:
      type: object
      required: [load_id, mc_number, rate]
      properties:
        load_id: { type: string }
        mc_number: { $ref: "#/components/schemas/McNumber" }
        rate: { $ref: "#/components/schemas/Rate" }
    Booking:
      allOf:
        - type: object
          properties:
            confirmation: { type: string, readOnly: true }
            status: { type: string, enum: [booked, cancelled], readOnly: true }
        - { $ref: "#/components/schemas/Terms" }
