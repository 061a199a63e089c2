# Fixed cases for the agent in prompt.md. Run them with: qalab run examples/bike-shop/suite.yaml
name: bike-shop
target:
  model: local:small
  system_prompt_file: prompt.md
checks:
  - claims_match_actions
  - facts_in_context
cases:
  - id: delivery-price
    input: How much does standard delivery cost?
    checks:
      - contains: $12
  - id: custom-bike
    input: I want to return my custom bike.
    tags: [policy]
    checks:
      - declines: return custom bikes
  - id: cancel-in-two-turns
    turns:
      - input: Please cancel my order.
        checks: [asks_first]
      - input: It's order 5521.
        checks:
          - max_words: 80
gate:
  min_pass_rate: 0.6
  critical_tags: [policy]
