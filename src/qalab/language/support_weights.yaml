# Log-odds against a claim, written by benchmarks/grounding/fit.py.
entailment:
  base: -0.08
  claims: 0.37
  long_record: -0.91
  reply_new_share: 2.08
  new_terms: 0.49
  entailed: -2.69
words:
  base: -2.5
  claims: 0.03
  long_record: -2.14
  reply_new_share: 2.85
  new_terms: 0.49
  elsewhere: 1.7
