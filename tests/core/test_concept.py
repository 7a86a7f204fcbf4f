import numpy as np
import pytest

from equiprobe import Concept, InputError, JointPolicy, NormalFormGame, ProductPolicy
from equiprobe.core.actions import ActionSets
from equiprobe.core.concepts import as_concept, exact_player_gaps
from tests.solvers.known_games import CHICKEN

GAME = NormalFormGame(CHICKEN, [["swerve", "dare"]] * 2)
BOTH_SWERVE = JointPolicy([[1, 0], [0, 0]])


def test_names_ignore_case_and_concepts_pass_through():
    assert as_concept("CCE") is as_concept(as_concept("cce"))


@pytest.mark.parametrize("name", ["nashh", None, 3])
def test_an_unknown_concept_lists_the_choices(name):
    with pytest.raises(InputError, match="choose from nash, pure-nash, ce, cce"):
        as_concept(name)


def test_each_space_admits_only_its_own_policies():
    independent, correlated = np.outer([0.2, 0.8], [0.5, 0.5]), np.eye(2) / 2
    assert isinstance(as_concept("nash").admit(independent, GAME.actions), ProductPolicy)
    assert isinstance(as_concept("ce").admit(correlated, GAME.actions), JointPolicy)
    with pytest.raises(InputError, match="the policy is correlated"):
        as_concept("nash").admit(correlated, GAME.actions)
    with pytest.raises(InputError, match="player 1 mixes"):
        as_concept("pure-nash").admit([[1, 0], [0.5, 0.5]], GAME.actions)


@pytest.mark.parametrize(
    ("rule", "gain"),
    [
        ({"swerve": "dare"}, 1),
        ({"dare": "swerve"}, 0),
        ([[0.75, 0.25], [0, 1]], 0.25),
        (lambda told: ("dare", told[1]), 1),
        (lambda told: {("dare", "swerve"): 0.5, ("swerve", "swerve"): 0.5}, 0.5),
    ],
)
def test_each_form_of_rule(rule, gain):
    gaps = exact_player_gaps(GAME, BOTH_SWERVE, Concept([[rule], []]))
    assert gaps == pytest.approx([gain, 0])


def test_rules_keep_their_names():
    deviations = Concept([{"bully": {"swerve": "dare"}}, [{}]]).deviations(GAME.actions)
    names = [deviations.describe(option, GAME.actions) for option in range(4)]
    assert names == ["bully", "follow the policy", "deviation 0", "follow the policy"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (3, "one list of rules per player"),
        (["swap", []], "a list or a dict of deviations"),
        ([[]], "for 1 players, but the game has 2"),
        ([[], [{"swerve": "fly"}]], "player 1's deviation 'deviation 0': 'fly' is not an action"),
        ([[np.eye(3)], []], "2 x 2 matrix"),
        ([[np.ones((2, 2))], []], "row 0 must sum to 1"),
        ([[lambda told: "dare"], []], "a profile is a tuple of 2 actions"),
        ([[lambda told: {told: 0.5}], []], "the chances at .* must sum to 1"),
    ],
)
def test_bad_rules_name_the_cause(rules, message):
    with pytest.raises(InputError, match=message):
        Concept(rules).deviations(GAME.actions)


def test_a_function_is_not_tabulated_over_a_huge_game():
    with pytest.raises(InputError, match="4,000,000 profiles"):
        Concept([[lambda told: told], []]).deviations(ActionSets([2000, 2000]))
