# Every setting, at its default. Copy this file, keep what you change, and try it:
#
#     gobot check --config gobot.yaml
#     gobot run --config gobot.yaml
#
# ${NAME} in a value is taken from the environment. docs/configuration.md has the ranges.

# With no servers, gobot plays sparring games on its built-in practice server. ogs.yaml has an account.
servers: []

strength:
  level: max            # random, crawler, policy (the network's first choice, with no search) or max
  resign: true          # false plays every game to the count

time:
  max_move_time: 10s    # the most that one move may take, and the time used where there is no clock
  ponder: true          # think on the opponent's time

engine:                 # one engine serves every game of every account
  network: default      # the bundled network, a file's path, or none for rollouts alone
  device: auto          # cpu or cuda; auto takes CUDA where there is one
  workers: auto         # search processes
  memory: 1GiB          # for the search trees of all games together
  rollout_weight: auto  # a leaf's value: 0 is the network's alone, 1 the rollouts' alone
  stone_age: tactics    # what rollouts keep for chains that stood before they began: off, tactics or all

challenges:             # anything else is declined
  board_sizes: [9, 13, 19]
  speeds: [blitz, rapid, live]
  max_games: 4          # at once
  max_games_per_player: 1

practice:               # used only when there are no servers
  games:                # exit after this many; left empty, play for ever
  opponents: [random, crawler]

web:
  listen: 127.0.0.1:8390  # serves /metrics

log:
  level: info           # debug, info, warning or error
  format: text          # or json, one object a line

# Where finished games are kept. By default systemd's StateDirectory, or else:
# state_dir: ~/.local/state/gobot
