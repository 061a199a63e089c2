# Log-odds against a claim, written by benchmarks/grounding/fit.py.
entailment:
  base: -1.38
  source_size: -0.36
  reply_new_share: 1.87
  new_run: 0.6
  new_terms: 0.29
  new_name: 0.58
  new_figure: 0.63
  supports: -0.22
  contradicts: 0.13
words:
  base: -2.87
  source_size: -0.58
  reply_new_share: 2.11
  new_run: 1.76
  new_terms: 0.18
  new_name: 0.9
  new_figure: 1.43
  scattered: 1.53
  moved_figure: 4.0
  turned: 4.0
