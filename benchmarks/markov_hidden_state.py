"""How often a key that hides state is refused before it is certified.

Run it as `python -m benchmarks.markov_hidden_state`.
"""

import argparse
from statistics import mean
from typing import NamedTuple

import equiprobe as ep


class Lock(NamedTuple):
    """Each player may pick up a key, which the state does not show, and later try a door.

    Action 1 does both. Action 0 pays 0.1 at the step of the key, and 0.6 at the step of the door.

    Attributes:
        pays: What the door pays on average, without the key and with it.
        coins: Whether the door's step pays 0 or 1, rather than the mean.
        grip: The chance that picking up the key works.
        scenery: The values of a part of the state that is drawn afresh, and matters to nothing.
        room: Whether the door leads to a state that pays one step later.
    """

    pays: tuple[float, float] = (0.0, 1.0)
    coins: bool = False
    grip: float = 1.0
    key_step: int = 0
    door_step: int = 1
    scenery: int = 1
    room: bool = False
    actions: int = 4

    def game(self, whole_state: bool = False) -> ep.SampledMarkovGame:
        return ep.SampledMarkovGame(
            lambda rng: (0, (0, 0), (0, 0)),
            self.step,
            [self.actions] * 2,
            self.door_step + 1 + self.room,
            (0, 1),
            return_range=(0, 1.1),
            state_key=None if whole_state else lambda state: state[:2],
        )

    def step(self, h, state, profile, rng):
        _, rooms, keys = state
        rewards = rooms
        if h == self.key_step:
            keys = tuple(int(action == 1 and rng.random() < self.grip) for action in profile)
            rewards = [0.1 * (action == 0) for action in profile]
        elif h == self.door_step:
            rewards = [
                self.pays[key] if action == 1 else 0.6 * (action == 0)
                for action, key in zip(profile, keys, strict=True)
            ]
            if self.coins or self.room:
                rewards = [int(rng.random() < chance) for chance in rewards]
            if self.room:
                rooms, rewards = tuple(rewards), (0, 0)
        return (int(rng.integers(self.scenery)), rooms, keys), rewards, False


LOCKS = {
    "nothing is random": Lock(),
    "two actions": Lock(actions=2),
    "the door pays 0.55 or 0.85": Lock(pays=(0.55, 0.85)),
    "coins of 0.1 or 0.9": Lock(pays=(0.1, 0.9), coins=True),
    "coins of 0.45 or 0.85": Lock(pays=(0.45, 0.85), coins=True),
    "the key slips one time in five": Lock(grip=0.8, coins=True),
    "the door changes the next state": Lock(pays=(0.1, 0.9), room=True),
    "ten states of scenery": Lock(pays=(0.1, 0.9), coins=True, scenery=10),
    "the next state, with scenery": Lock(pays=(0.1, 0.9), room=True, scenery=5),
    "the key at step 0, the door at step 7": Lock(pays=(0.1, 0.9), coins=True, door_step=7),
    "the key at step 3, the door at step 9": Lock((0.1, 0.9), True, key_step=3, door_step=9),
}


def calls_to_refusal(game: ep.SampledMarkovGame, epsilon: float, seed: int) -> int | None:
    """None if the run ends without one."""
    try:
        ep.learn(game, epsilon=epsilon, seed=seed)
    except ep.AssumptionError as error:
        return error.result.calls
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description="How often hidden state is refused.")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--epsilon", type=float, default=0.1)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    print("| Game | Refused | Mean episodes | Most |\n|---|--:|--:|--:|")
    for name, lock in LOCKS.items():
        runs = [calls_to_refusal(lock.game(), arguments.epsilon, seed) for seed in seeds]
        calls = [count for count in runs if count is not None]
        figures = f"{mean(calls):,.0f} | {max(calls):,}" if calls else " | "
        print(f"| {name} | {len(calls)} of {len(runs)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
