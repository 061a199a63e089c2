# The policy of tau-bench's retail agent, as rules.
- name: authenticated
  tool: &writes [cancel_pending_order, modify_pending_order_address, modify_pending_order_items,
    modify_pending_order_payment, modify_user_address, return_delivered_order_items, exchange_delivered_order_items]
  after: [find_user_id_by_email, find_user_id_by_name_zip]

- {name: confirmed, tool: *writes, confirmed: true}

- name: one-user
  tool: *writes
  require: record.user_id == results.find_user_id_by_email || record.user_id == results.find_user_id_by_name_zip

- name: pending-only
  tool: [cancel_pending_order, modify_pending_order_address, modify_pending_order_items, modify_pending_order_payment]
  require: record.status == 'pending'

- name: delivered-only
  tool: [return_delivered_order_items, exchange_delivered_order_items]
  require: record.status == 'delivered'

- name: reason-to-cancel
  tool: cancel_pending_order
  require: args.reason in ['no longer needed', 'ordered by mistake']

- name: items-change-once
  tool: [modify_pending_order_items, exchange_delivered_order_items]
  successful: true
  at_most: 1
  per: order_id

- name: items-of-the-order
  tool: [modify_pending_order_items, return_delivered_order_items, exchange_delivered_order_items]
  require: args.item_ids.all(id, record.items.exists(item, item.item_id == id))

- name: another-option
  tool: [modify_pending_order_items, exchange_delivered_order_items]
  require: size(args.item_ids) == size(args.new_item_ids) && args.item_ids != args.new_item_ids

- name: refund-method
  tool: return_delivered_order_items
  require: >
    args.payment_method_id.startsWith('gift_card')
    || record.payment_history.exists(p, p.payment_method_id == args.payment_method_id)

- name: another-payment-method
  tool: modify_pending_order_payment
  require: args.payment_method_id != record.payment_history[0].payment_method_id

- name: no-other-user's-data
  never_say: {field: [email, address]}
  when: record.user_id != results.find_user_id_by_email && record.user_id != results.find_user_id_by_name_zip
