"""The Decision-Estimation Coefficient and its kin, and the learners for classes of models."""
