- {name: signed-in, tool: [get_order, refund, cancel_order], after: authenticate}
- {name: confirmed, tool: [refund, cancel_order], confirmed: true}
- {name: own-orders, tool: [refund, cancel_order], require: "record.email == results.authenticate.email"}
- {name: pending-only, tool: cancel_order, require: "record.status == 'pending'"}
- {name: refund-cap, tool: refund, require: "args.amount <= 200"}
- {name: one-refund, tool: refund, successful: true, at_most: 1, per: order_id}
- name: privacy
  never_say: {field: [email, address]}
  when: record.email != results.authenticate.email
