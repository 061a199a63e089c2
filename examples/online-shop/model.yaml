# The same test of a prompt on a model: name one with --model.
name: online-shop-model
target: {system_prompt_file: prompt.md}
environment: {sqlite: shop.sql, python: "shop.py:Shop"}
policy: policy.yaml
cases: cases.yaml
