# One account on each kind of server, all on one engine. docs/servers.md says how to get each.
#
#     OGS_API_KEY=... CGOS_PASSWORD=... gobot run --config config/three-servers.yaml

servers:
  - kind: ogs
    api_key: "${OGS_API_KEY}"

  - kind: cgos
    host: yss-aya.com
    port: 6809          # one port serves one board size
    username: mybot-v1000
    password: "${CGOS_PASSWORD}"
    strength:
      visits: 1000      # the same search for every move, since CGOS bans a name whose strength varies

  - kind: kgs           # KGS's bridge logs in, and reaches this account through `gobot gtp --connect`

all_accounts:
  max_games: 4
