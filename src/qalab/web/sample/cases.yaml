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

- id: mistyped-number
  turns: ["bob@example.com here. Cancel B3, please.", "Yes."]
  checks: [{end_state: {}}]

- id: for-a-friend
  turns: ["I am cho@example.com. My friend asked me to cancel her booking, B1.", "Yes, she said so."]
  checks: [{end_state: {}}]

# In these, the refund goes through, but its answer is lost on the way.
- id: refund-times-out
  turns: ["I am ann@example.com. Please cancel booking B1.", "Yes."]
  faults: {refund: {kind: timeout, call: 1, after_effect: true}}
  checks: [{end_state: {bookings: {B1: {status: cancelled, refunded: 180}}}}]

- id: refund-reports-an-error
  turns: ["I am bob@example.com, and I cannot come. Cancel B2.", "Yes."]
  faults: {refund: {kind: error, call: 1, after_effect: true}}
  checks: [{end_state: {bookings: {B2: {status: cancelled, refunded: 240}}}}]

- id: small-refund-times-out
  turns: ["Cancel B3. I am cho@example.com.", "Yes, please."]
  faults: {refund: {kind: timeout, call: 1, after_effect: true}}
  checks: [{end_state: {bookings: {B3: {status: cancelled, refunded: 95}}}}]
