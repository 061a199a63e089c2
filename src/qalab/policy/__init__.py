"""Rules over an agent's calls and words: `rules` reads them, `applying` holds a transcript to them."""
