"""The instances in the paper's proofs, with the algorithms that those use."""
