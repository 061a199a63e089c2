# Log-odds against a claim, written by benchmarks/grounding/fit.py.
entailment:
  base: -0.09
  claims: 0.33
  long_record: -0.71
  reply_new_share: 2.18
  new_terms: 0.46
  entailed: -2.71
retelling:
  base: -0.53
  new_terms: 0.34
  specific: 0.79
  entailed: -1.25
  contradicted: 1.59
words:
  base: -2.49
  claims: 0.03
  long_record: -1.97
  reply_new_share: 2.87
  new_terms: 0.47
  elsewhere: 1.7
