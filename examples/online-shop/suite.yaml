name: online-shop
target: {python: "agent.py:reply"}
environment: {sqlite: shop.sql, python: "shop.py:Shop"}
policy: policy.yaml
cases: cases.yaml
