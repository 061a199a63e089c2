# Log-odds against a claim, written by benchmarks/grounding/fit.py.
entailment:
  base: -1.44
  source_size: -0.34
  long_record: -1.49
  reply_new_share: 1.94
  new_run: 0.65
  new_terms: 0.26
  new_name: 0.61
  new_figure: 0.6
  supports: -0.22
  contradicts: 0.12
words:
  base: -2.92
  source_size: -0.58
  long_record: -1.34
  reply_new_share: 2.15
  new_run: 1.83
  new_terms: 0.16
  new_name: 0.95
  new_figure: 1.35
  scattered: 1.58
  moved_figure: 4.0
  turned: 4.0
