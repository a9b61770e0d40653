# A family of five accounts at five ranks, on one engine. docs/levels.md has the ladder.

servers:
  - kind: ogs
    name: club-25k
    api_key: "${OGS_25K_API_KEY}"
    strength: {level: 25k, resign: false}   # a beginner learns from counting
    conduct: {undo: always}               # games from the site's bot picker are ranked
  - {kind: ogs, name: club-20k, api_key: "${OGS_20K_API_KEY}", strength: {level: 20k}}
  - {kind: ogs, name: club-15k, api_key: "${OGS_15K_API_KEY}", strength: {level: 15k}}
  - {kind: ogs, name: club-10k, api_key: "${OGS_10K_API_KEY}", strength: {level: 10k}}
  - {kind: ogs, name: club-5k, api_key: "${OGS_5K_API_KEY}", strength: {level: 5k}}

strength:
  hold_rank: true   # each account learns from its results what its rank takes, on each board

conduct:
  review: true      # opponents are told their three costliest moves

time:
  min_move_time: 2s

overrides:
  - speeds: [blitz]
    time: {min_move_time: 0.5s}

challenges:
  max_games: 20   # a rank's move costs little

all_accounts:
  max_games_per_player: 1
