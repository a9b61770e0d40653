# Two accounts on one engine. An account's own sections are laid over the general ones key by key,
# so the second account below still declines blitz.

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
      rank: 30k to 15k
    conduct:
      undo: always   # games from the site's bot picker are ranked
      review: true

time:
  max_move_time: 15s

challenges:
  speeds: [rapid, live]
  max_games: 2

all_accounts:
  max_games_per_player: 1   # nobody plays both at once
  daily_games_per_player: 10
