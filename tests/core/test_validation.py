import numpy as np
import pytest

from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number


def test_a_single_precision_number_is_taken():
    assert as_number(np.float32(0.25), "epsilon") == 0.25


@pytest.mark.parametrize("value", [np.float32("inf"), np.nan, 10**400, True, "1"])
def test_what_is_no_finite_number_is_refused(value):
    with pytest.raises(InputError, match="epsilon must be a finite number"):
        as_number(value, "epsilon")
