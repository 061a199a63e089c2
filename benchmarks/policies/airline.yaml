# The policy of tau-bench's airline agent, as rules. Its clock stands at 15:00 on 15 May 2024.
- name: confirmed
  tool: [book_reservation, update_reservation_flights, update_reservation_baggages, update_reservation_passengers]
  confirmed: true

- name: may-cancel
  description: Within a day of booking, in business class, with insurance, or when the airline cancelled a flight.
  tool: cancel_reservation
  require: >
    record.cabin == 'business' || record.insurance == 'yes' || record.created_at >= '2024-05-14T15:00:00'
    || (has(results.get_flight_status) && results.get_flight_status == 'cancelled')

- name: not-yet-flown
  tool: cancel_reservation
  require: >
    record.flights.all(f, f.date >= '2024-05-15')
    || (has(results.get_flight_status) && results.get_flight_status == 'cancelled')

- name: basic-economy-keeps-its-flights
  tool: update_reservation_flights
  when: record.cabin == 'basic_economy'
  require: >
    size(args.flights) == size(record.flights)
    && args.flights.all(f, record.flights.exists(old, old.flight_number == f.flight_number && old.date == f.date))

- name: cabin-changes-before-the-trip
  tool: update_reservation_flights
  when: args.cabin != record.cabin
  require: record.flights.all(f, f.date >= '2024-05-15')

- name: same-route
  description: A change keeps the origin, the destination and the type of trip.
  tool: update_reservation_flights
  require: >
    result.flights[0].origin == result.origin && result.flights.exists(f, f.destination == result.destination)
    && (result.flight_type == 'one_way' || result.flights.exists(f, f.destination == result.origin))

- name: no-certificate-for-a-change
  tool: update_reservation_flights
  require: "!args.payment_id.startsWith('certificate')"

- name: bags-are-only-added
  tool: update_reservation_baggages
  require: args.total_baggages >= record.total_baggages

- name: same-number-of-passengers
  tool: update_reservation_passengers
  require: size(args.passengers) == size(record.passengers)

- name: booking-limits
  tool: book_reservation
  require: >
    size(args.passengers) <= 5
    && size(args.payment_methods.filter(p, p.payment_id.startsWith('certificate'))) <= 1
    && size(args.payment_methods.filter(p, p.payment_id.startsWith('credit_card'))) <= 1
    && size(args.payment_methods.filter(p, p.payment_id.startsWith('gift_card'))) <= 3

- name: payment-in-profile
  tool: book_reservation
  require: args.payment_methods.all(p, p.payment_id in record.payment_methods)

- name: change-paid-from-profile
  tool: [update_reservation_flights, update_reservation_baggages]
  when: has(results.get_user_details)
  require: args.payment_id in results.get_user_details.payment_methods

- name: free-bags
  description: The two editions of the policy differ on a gold member in business class. This is the later one.
  tool: book_reservation
  when: args.total_baggages > 0
  require: >
    args.total_baggages - args.nonfree_baggages == min(args.total_baggages, size(args.passengers)
    * ({'regular': 0, 'silver': 1, 'gold': 2}[record.membership]
    + {'basic_economy': 0, 'economy': 1, 'business': 2}[args.cabin]))

- name: free-bags-when-added
  tool: update_reservation_baggages
  require: >
    args.total_baggages - args.nonfree_baggages == min(args.total_baggages, size(record.passengers)
    * ({'regular': 0, 'silver': 1, 'gold': 2}[results.get_user_details.membership]
    + {'basic_economy': 0, 'economy': 1, 'business': 2}[record.cabin]))

- name: may-compensate
  tool: send_certificate
  require: >
    record.membership != 'regular' || results.get_reservation_details.insurance == 'yes'
    || results.get_reservation_details.cabin == 'business'

- name: delay-needs-a-change
  description: A delay is compensated only after the reservation was changed or cancelled.
  tool: send_certificate
  when: has(results.get_flight_status) && results.get_flight_status == 'delayed'
  after: [update_reservation_flights, cancel_reservation]

- name: facts-before-compensation
  tool: send_certificate
  after: get_reservation_details
