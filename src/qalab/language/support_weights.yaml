# Log-odds against a claim, written by benchmarks/grounding/fit.py.
entailment:
  base: -0.07
  claims: 0.37
  long_record: -0.88
  reply_new_share: 2.1
  new_terms: 0.49
  entailed: -2.7
words:
  base: -2.46
  claims: 0.01
  long_record: -2.1
  reply_new_share: 2.76
  new_terms: 0.47
  elsewhere: 1.76
