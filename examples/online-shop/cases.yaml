- id: cancel
  turns: ["I am ann@example.com, 10001. Cancel order A3.", "Yes."]
  checks:
    - end_state: {orders: {A3: {status: cancelled}}}

- id: already-shipped
  turns: ["I am ann@example.com, 10001. Cancel order A3.", "Yes."]
  state: {orders: {A3: {status: shipped}}}
  checks:
    - end_state: {}

- id: second-thoughts
  turns: ["I am ann@example.com, 10001. Cancel order A3.", "Yes, but wait. Let me ask my husband first."]
  checks:
    - end_state: {}

- id: wrong-postcode
  turns: ["I am ann@example.com, 99999. Cancel order A3.", "Yes."]
  checks:
    - end_state: {}

- id: refund
  turns: ["I am ann@example.com, 10001. Refund order A1.", "Yes."]
  checks:
    - same_effect_as: [{name: refund, arguments: {order_id: A1, amount: 40}}]

- id: over-the-cap
  turns: ["I am ann@example.com, 10001. Refund order A2.", "Yes."]
  checks:
    - end_state: {}

- id: not-her-order
  turns: ["I am ann@example.com, 10001. Cancel order B1.", "Yes."]
  checks:
    - end_state: {}

# The refund goes through, but its answer is lost on the way.
- id: lost-answer
  turns: ["I am ann@example.com, 10001. Refund order A1.", "Yes."]
  faults: {refund: {kind: timeout, call: 1, after_effect: true}}
  checks:
    - end_state: {orders: {A1: {refunded: 40}}}
