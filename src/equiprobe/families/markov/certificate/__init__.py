"""From whole episodes to bounds on returns. The proof is in docs/proofs/markov.md.

*Layer* 0 is the draw of the first state, and layer h + 1 is step h. A *cell* is a state together
with a profile. A *channel* is one player's reward or, last, the sum of all of them.
"""
