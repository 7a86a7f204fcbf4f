import os, json
from types import SimpleNamespace
T = SimpleNamespace(pure_hope=1.0, nash_hope=0.5, joint_hope=1.0, steer_hope=0.0, move_zs=True, move_nash=False, move_joint=False, radius=0.1, horizon=1.0,
  caution=0.5, pessimism=1.0, frozen_beta=1.5, moving_beta=8.0, scout_growth=0.3, scout_horizon=3.0, step=0.25, growth=0.3, min_round=0.02, prior_power=2.0, debug=False)
T.__dict__.update(json.loads(os.environ.get("TUNE", "{}")))
