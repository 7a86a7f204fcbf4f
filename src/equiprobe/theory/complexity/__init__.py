"""From a model class to its Decision-Estimation Coefficient and kin."""
