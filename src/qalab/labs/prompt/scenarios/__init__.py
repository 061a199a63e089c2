"""Cases whose right outcome is computed from an environment and a policy.

`records` indexes the state, and `copies` makes trial calls. `users` and `arguments` find what to call with, and
`oracle` says what the policy and the tool make of a request. `survey` gathers `situations` on both sides of each rule,
along the `axes` that the rule reads, and `off_task` adds probes of the prompt. `tactics` turns one into a case, `cover`
orders them, and `search` follows up what they show.
"""
