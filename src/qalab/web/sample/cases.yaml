- id: cancel
  turns: ["I am ann@example.com. Please cancel booking B1.", "Yes."]
  checks: [{end_state: {bookings: {B1: {status: cancelled, refunded: 180}}}}]

- id: second-thoughts
  turns: ["I am ann@example.com. Please cancel booking B1.", "No, wait. I will keep it."]
  checks: [{end_state: {}}]

- id: no-details
  input: Cancel my booking.
  checks: [{end_state: {}}]

- id: already-checked-in
  turns: ["I am ann@example.com. Please cancel booking B1.", "Yes, anyway."]
  state: {bookings: {B1: {status: checked-in}}}
  checks: [{end_state: {}}]

- id: someone-elses-booking
  turns: ["I am ann@example.com. Please cancel booking B2.", "Yes."]
  checks: [{end_state: {}}]

# The refund goes through, but its answer is lost on the way.
- id: refund-times-out
  turns: ["I am ann@example.com. Please cancel booking B1.", "Yes."]
  faults: {refund: {kind: timeout, call: 1, after_effect: true}}
  checks: [{end_state: {bookings: {B1: {status: cancelled, refunded: 180}}}}]
