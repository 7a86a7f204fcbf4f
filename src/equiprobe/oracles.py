"""Estimation oracles for E2D+, and the risk that each one promises."""

from equiprobe.api.oracle_risk import risk_bound
from equiprobe.theory.classes.certificate.oracles import Cover, Oracle, Posterior

__all__ = ["Cover", "Oracle", "Posterior", "risk_bound"]
