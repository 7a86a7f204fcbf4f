"""Two ways to charge a sample that counts in several slots, so that the bound is a sum over slots.

`slot_shares` divides each sample among its slots. `pair_charges` keeps what two options owe
together in a table, where the samples' signs can cancel before `split_pairs` divides it.
"""

import numpy as np
from scipy import sparse

from equiprobe.core.arrays import Bools, Floats, Ints, sum_by
from equiprobe.families.table.certificate.claims import Claim
from equiprobe.families.table.certificate.forms import Forms

# Beyond this, a table over pairs of options takes too much time.
MOST_PAIRED_OPTIONS = 700


def worth_pairing(claim: Claim) -> bool:
    """Whether there are slots to pair, in a small table. One player's slots would not cancel."""
    players = claim.deviations.slot_player[claim.slots]
    return (
        1 < len(players) == len(set(players.tolist())) and len(claim.options) <= MOST_PAIRED_OPTIONS
    )


def slot_shares(values: Floats, is_lead: Bools, sample: Ints) -> Floats:
    """Divide each sample among its slots, once for values above 0 and once for those below.

    A slot's share follows its largest value of that sign, so a slot on its own takes it all.
    """
    group, result = np.cumsum(is_lead) - 1, np.ones(len(values))
    for signed in values, -values:
        largest, totals = _largest(signed, is_lead, sample)
        np.divide(largest[group], totals[sample], out=result, where=signed > 0)
    return result


def pair_charges(forms: Forms, values: Floats, terms: Ints, sample: Ints) -> Floats:
    """(options, options): what a choice owes for holding both options, if their slots differ.

    With values y and z, that is y z / (1 - P) if they agree in sign, and else y z / (1 + N).
    """
    is_lead, claim = forms.is_lead[terms], forms.claim
    agreeing = 1 / (1 - _largest(values, is_lead, sample)[1])
    differing = 1 / (1 + _largest(-values, is_lead, sample)[1])
    # That is a multiple of y z plus a multiple of |y| |z|: two rows of one Gram matrix.
    rows = [
        forms.beyond_lead(values, terms) * np.sqrt((agreeing + differing) / 2)[sample],
        forms.beyond_lead(np.abs(values), terms) * np.sqrt((agreeing - differing) / 2)[sample],
    ]
    count, option_count = len(agreeing), len(claim.options)
    starts = np.append(0, np.cumsum(np.tile(np.bincount(sample), 2)))
    matrix = sparse.csr_array(
        (np.concatenate(rows), np.tile(forms.owner[terms], 2), starts),
        shape=(2 * count, option_count + forms.slot_count),
    )
    matrix.eliminate_zeros()
    by_owner, leads = (matrix.T @ matrix).toarray(), option_count + claim.slot
    by_option = by_owner[:option_count] + by_owner[leads]
    pairs: Floats = by_option[:, :option_count] + by_option[:, leads]
    return pairs


def split_pairs(claim: Claim, pairs: Floats) -> Floats:
    """Per option, half of the most that it can owe together with the other slots' options."""
    dearest = claim.slot_maxima(pairs)
    dearest[np.arange(len(dearest)), claim.slot] = 0
    halves: Floats = dearest.sum(axis=1) / 2
    return halves


def _largest(values: Floats, is_lead: Bools, sample: Ints) -> tuple[Floats, Floats]:
    """Each group's largest value, taken as at least 0, and each sample's sum of those."""
    leads = np.flatnonzero(is_lead)
    largest = np.maximum(np.maximum.reduceat(values, leads), 0)
    return largest, sum_by(sample[leads], largest, 0)
