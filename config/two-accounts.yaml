# Two accounts on one engine. An account's own strength, time and challenges are laid over the general
# sections key by key, so the second account below still declines blitz.

servers:
  - kind: ogs
    name: full-strength   # how logs and metrics refer to it
    api_key: "${OGS_API_KEY}"

  - kind: ogs
    name: for-beginners
    api_key: "${OGS_BEGINNERS_API_KEY}"
    strength:
      level: crawler
      resign: false
    challenges:
      board_sizes: [9]
      max_games: 10

time:
  max_move_time: 15s

challenges:
  speeds: [rapid, live]
  max_games: 2
