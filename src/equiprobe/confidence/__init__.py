"""From samples to a bound on the gap. Every use of delta lives here.

The proofs are in docs/certificates.md.
"""
