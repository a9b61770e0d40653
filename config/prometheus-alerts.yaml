# `critical`: games or records are being lost, and gobot cannot mend it. `warning`: worth a look in the morning.
groups:
  - name: gobot
    rules:
      - alert: GobotDown
        expr: up{job="gobot"} == 0
        for: 10m # the first start compiles for some minutes
        labels: {severity: critical}
        annotations:
          summary: gobot is not answering. See `systemctl status gobot`.

      - alert: GobotRestarting
        expr: changes(gobot_start_time_seconds[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: gobot has restarted three times or more in an hour.

      - alert: GobotDisconnected
        expr: gobot_connection_state{state="connecting"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Account {{ $labels.account }} cannot log in. The log's `not connected` lines say why.

      - alert: GobotAccountStopped
        expr: gobot_connection_state{state="stopped"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Account {{ $labels.account }} has stopped. Its key may have been refused.

      - alert: GobotLeftDraining
        expr: gobot_draining == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: gobot is taking no new games. `gobot ctl undrain` ends that.

      - alert: GobotReloadRefused
        expr: increase(gobot_reloads_total{outcome="refused"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A reload was refused, and a restart with that file would fail. Run `gobot check`.

      - alert: GobotDeclinesEveryone
        expr: gobot_account_faulted == 1 or gobot_declined_players >= 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Account {{ $labels.account }} declines everyone. See `gobot ctl status`, and its challenges on the page.

      - alert: GobotOpponentKeepsWinning
        expr: gobot_opponent_win_streak >= 5
        labels: {severity: warning}
        annotations:
          summary: One player has beaten {{ $labels.account }} {{ $value }} times in a row. See `gobot games --result loss`.

      - alert: GobotLostOnTime
        expr: increase(gobot_games_finished_total{result="loss", reason="time"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Account {{ $labels.account }} lost on time. See `gobot games --result loss --reason time`.

      - alert: GobotClockMarginThin
        expr: increase(gobot_clock_margin_seconds_bucket{le="0.5"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: Several moves were sent with half a second or less on the clock.

      - alert: GobotMovesDegraded
        expr: >
          sum without (cause) (increase(gobot_moves_degraded_total[30m])) > 5
          and sum without (cause) (increase(gobot_moves_degraded_total[30m]))
          > 0.01 * increase(gobot_moves_total[30m])
        labels: {severity: warning}
        annotations:
          summary: Over 1% of moves are made without the intended search. See `gobot games --degraded`.

      - alert: GobotEngineDown
        expr: gobot_engine_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The engine does not start, so moves are made without a search.

      - alert: GobotEngineRestarting
        expr: increase(gobot_engine_restarts_total[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: The engine keeps failing. The log's `restarting the engine` lines say why.

      - alert: GobotOutsideEngineDown
        expr: gobot_outside_up == 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.engine }} does not start, so its accounts decline every challenge."

      - alert: GobotOutsideEngineFailing
        expr: increase(gobot_outside_failures_total[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.engine }} keeps failing. The log's `an outside engine failed` lines say why."

      - alert: GobotGpuGivenUp
        expr: gobot_engine_gpu_given_up == 1
        labels: {severity: warning}
        annotations:
          summary: The GPU kept failing, and the network now runs on the CPU.

      - alert: GobotEventLoopSlow
        expr: histogram_quantile(0.99, rate(gobot_event_loop_lag_seconds_bucket[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The daemon is answering late. The machine may be overloaded.

      - alert: GobotRecordsNotSaved
        expr: gobot_store_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Records are waiting in memory. The state folder's disk is full, slow or failing.

      - alert: GobotRecordsDropped
        expr: increase(gobot_store_dropped_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Records have waited so long for the disk that some are being given up.

      - alert: GobotLogBlocked
        expr: gobot_log_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nothing is taking gobot's log lines.
