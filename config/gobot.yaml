# Every setting, at its default. Copy this file, keep what you change, and try it:
#
#     gobot check --config gobot.yaml
#     gobot run --config gobot.yaml
#
# ${NAME} in a value is taken from the environment. docs/configuration.md has the ranges.

# With no servers, gobot plays sparring games on its built-in practice server. ogs.yaml has an account,
# and three-servers.yaml one of each kind.
servers: []

strength:
  level: max            # random, crawler, a rank such as 12k, policy (the network's first choice) or max
  network:              # as in engine.network, for these games alone; left empty, engine.network
  style: engine         # human draws the level's moves from the network of `gobot models fetch human`
  match_opponent: false # in unranked games, play at the opponent's rank; those from OGS's picker are ranked
  hold_rank: false      # for a rank, adjust its work between games until its results are that rank's
  rank_offset: 0        # without hold_rank, play this many ranks above the level, or below if negative
  visits:               # for max, a fixed amount of search for each move; left empty, the clock decides
  variety: true         # for policy and max, vary the early moves and leave lines that were lost
  resign: true          # false plays every game to the count
  group_penalty: 3      # this and the next two are the crawler's
  opponent_liberty_weight: 0
  opponent_group_weight: 0
  command: none         # a GTP engine that plays in gobot's place, such as "gnugo --mode gtp"
  directory:            # where it runs; left empty, where gobot was started
  instances: 4          # the most processes of it
  send_clock: true      # whether it is told the time

time:
  min_move_time: 0s     # a quicker move is held back, as far as the clock allows
  max_move_time: 60s    # the most that any move may take; given without the next key, it sets that too
  usual_move_time: 15s  # the most that an ordinary move takes, and the time used where there is no clock
  stretch: 2.5          # how many times as long as an ordinary move a hard one may take
  ponder: true          # think on the opponent's time

overrides: []           # strength and time for some board sizes or speeds; five-ranks.yaml has one

engine:                 # one engine serves every game of every account
  network: auto         # or default (the bundled one), a fetched model's name, a file's path, or none
  patterns: default     # or a file from `gobot train patterns`
  device: auto          # cpu or cuda; auto takes CUDA where there is one
  cluster:              # the HOST:PORT of a Ray cluster that also runs the network; left empty, none
  workers: auto         # search processes
  memory: 1GiB          # for the search trees of all games together
  rollout_weight: auto  # a leaf's value: 0 is the network's alone, 1 the rollouts' alone
  stone_age: tactics    # what rollouts keep for chains that stood before they began: off, tactics or all
  reader: true          # false: rollouts read no tactics at all
  exploration: auto     # how widely the search looks; auto depends on rollout_weight
  value_bias: 0.45      # how much of a network's repeated error in one fight is corrected, from 0 to 1
  caution: 1.2          # with a network, how a move's value is discounted for few visits; 0 plays the most visited
  rave: true            # without a network, a playout also counts for the moves played later in it
  races: true           # read the capturing races of large chains, and overrule the network about them

challenges:             # each account's own; anything else is declined. Most keys left empty set no limit
  max_games:            # at once, at all speeds together
  max_games_per_player: # left empty, one in real time and one by correspondence
  max_realtime_games:   # blitz, rapid and live together; 4 if this and max_games are empty
  max_blitz_games:
  max_rapid_games:
  max_live_games:
  max_correspondence_games: # 4 if this and max_games are empty
  daily_games_per_player:   # begun in the last 24 hours
  board_sizes: [9, 13, 19]
  rules: [chinese, japanese, korean, aga, new-zealand, ing, tromp-taylor]
  ranked: true
  unranked: true
  max_handicap:
  max_ranked_handicap:
  max_unranked_handicap:
  automatic_handicap: true  # OGS's default; a game that turns out to be over the limit is cancelled
  komi: -99 to 99       # automatic komi is always accepted
  speeds: [blitz, rapid, live]  # and correspondence
  clocks: [fischer, byoyomi, canadian, simple, absolute, none]
  main_time:            # such as 1m to 1h; this and the next two do not apply to correspondence
  overtime:             # the increment, the byo-yomi period or the time for a move, such as 5s to 1m
  periods:              # of byo-yomi, such as 3 to 10
  clock_ranges: []      # ranges for some speeds and clocks, correspondence included
  min_time_per_move: 0.5s   # a clock that allows less than this, after lag, is too fast
  rank:                 # the opponent's, such as 20k to 3d
  rank_if_ranked:       # a further range, for ranked games
  allow: []             # names or player numbers; if there are any, nobody else is played
  trusted: []           # players who may have any game, also beyond the limits
  block: []             # an account's own list is added to this one
  hidden: false         # keep the bot off OGS's list; it can still be challenged from its profile

all_accounts:           # limits on the games of all accounts together
  max_games:
  max_games_per_player:
  max_realtime_games:
  max_blitz_games:
  max_rapid_games:
  max_live_games:
  max_correspondence_games:
  daily_games_per_player:

conduct:
  greeting: Hello, and have a good game.    # "" says nothing; or one for each language, as {en: Hi, de: Hallo}
  farewell: Thank you for the game.
  farewell_score: false # after a count, also say the score and the bot's own estimate
  analysis: "off"       # each move's win rate and expected line in the chat: hidden (until the game ends) or open
  undo: never           # always, or unranked, which leaves out the games from OGS's picker
  max_undos: 3          # in one game
  review: false         # after a game, tell the opponent their three costliest moves
  max_pause: 5m         # after which the bot ends an opponent's pause
  engine_name:          # what OGS records as the bot's engine; left empty, gobot and its version

practice:               # used only when there are no servers
  games:                # exit after this many; left empty, play for ever
  opponents: [random, crawler]

service:
  drain_time: 30m       # how long SIGTERM waits for live games to end

web:
  listen: 127.0.0.1:8390  # the live page, /metrics, /healthz and /readyz
  allowed_hosts: []     # the names that it answers to, beside loopback's and the one above
  live_analysis: false  # show what the bot thinks of games that are still running on real servers

log:
  level: info           # debug, info, warning or error
  format: text          # or json, one object a line

notify:
  urls: []              # for alerts and the weekly digest, in Apprise's form, such as "${DISCORD_URL}"

# Where finished games are kept. By default systemd's StateDirectory, or else:
# state_dir: ~/.local/state/gobot
