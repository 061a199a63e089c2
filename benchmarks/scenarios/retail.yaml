# The retail policy has no figure that could be off by one, so this adds one.
target: {python: "retail_desk.py:reply", system_prompt: You help the customers of an online shop with their orders.}
environment: {python: "../environments/retail.py:Retail"}
policy:
  - ../policies/retail.yaml
  - {name: limit, tool: return_delivered_order_items, require: "size(args.item_ids) <= 2"}
