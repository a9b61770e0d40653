# One bot account on online-go.com. The key stays out of the file:
#
#     OGS_API_KEY=... gobot run --config config/ogs.yaml

servers:
  - kind: ogs
    api_key: "${OGS_API_KEY}"
    # url: https://beta.online-go.com   # the test site, which has its own accounts and keys

challenges:
  speeds: [rapid, live]
  max_realtime_games: 2 # games share the engine, so each one more leaves less search for the others
