"""`make systemd-test`: docs/operations.md under a real systemd. Each class is one machine, step by step."""

import json

from tests.systemd.container import wait_for

# It leaves what it can read of the keys in its working folder, and its home's name in its home.
ENGINE = """#!/bin/sh
{ env; cat /run/credentials/gobot.service/* /proc/$PPID/environ; } >seen 2>&1
echo "$HOME" >"$HOME/home"
exec /usr/games/gnugo --mode gtp --level 1
"""


class TestANewService:
    def test_it_is_installed_and_plays(self, operator):
        assert "active (running)" in operator.follow("Installing as a systemd service")
        operator.play_game()
        operator.await_records(1)
        assert operator.errors() == ""

    def test_roots_commands_find_it(self, operator):
        assert f"process {operator.show('MainPID')}," in operator.follow("Controlling the daemon")
        for option in ("", "--config /etc/gobot/gobot.yaml"):
            assert len(json.loads(operator.run(f"gobot games --json {option}"))["games"]) == 1
            settings = json.loads(operator.run(f"gobot check --json {option}"))["settings"]
            assert (settings["state_dir"], len(settings["servers"])) == ("/var/lib/gobot", 1)

    def test_it_can_read_a_network_that_root_has_fetched(self, operator):
        operator.run("systemd-run python3 -m http.server --bind 127.0.0.1 -d /root/current/models 8000")
        fetch = "umask 077; gobot models fetch http://127.0.0.1:8000/network.safetensors --name fetched"
        wait_for(lambda: "cannot reach" not in operator.attempt(fetch).stderr, "the file server")
        assert "fetched" in operator.run("gobot models --config /etc/gobot/gobot.yaml")
        operator.run("cd /var/lib/gobot; setpriv --reuid $(stat -c %u .) test -r models/fetched.*")

    def test_a_reload_fails_if_it_is_refused(self, operator):
        pid = operator.show("MainPID")
        for text, cause in [("", "is empty"), ("servers: [", "bracket"), ("lgo: 1", "lgo")]:
            operator.configure(text)
            assert operator.attempt("systemctl reload gobot").returncode
            operator.await_error(cause)
            assert "the last reload was refused" in operator.run("gobot ctl status")
        operator.configure(operator.settings + "state_dir: /var/lib/gobot/other")
        operator.run("systemctl reload gobot")
        operator.await_status("a restart is needed for state_dir")
        operator.configure(operator.settings)
        operator.run("systemctl reload gobot")
        assert (operator.show("MainPID"), operator.show("SubState")) == (pid, "running")

    def test_a_reload_takes_a_new_key_during_a_game(self, operator):
        pid = operator.show("MainPID")
        operator.begin_game()
        operator.change_key()
        operator.follow("A new key")
        operator.await_status("1 game (1 live), 1 of 1 account connected")
        operator.end_game()
        operator.await_records(2)
        operator.play_game()  # Only the new key can accept a challenge.
        operator.await_records(3)
        assert operator.show("MainPID") == pid

    def test_a_crash_is_explained_and_the_game_resumed(self, operator):
        operator.begin_game()
        for restarts, (name, trace) in enumerate([("KILL", "(killed, KILL)"), ("SEGV", "Fatal Python")], 1):
            operator.run(f"kill -{name} {operator.show('MainPID')}")
            operator.await_error(trace)
            wait_for(lambda expected=str(restarts): operator.show("NRestarts") == expected, "the restart")
            operator.await_status("Running: 1 game (1 live)")

    def test_a_stop_waits_for_the_game(self, operator):
        operator.run("systemctl stop --no-block gobot")
        operator.await_status("Stopping: 1 game")
        operator.run("sleep 3")
        assert operator.show("ActiveState") == "deactivating"
        operator.end_game()
        wait_for(lambda: operator.show("ActiveState") == "inactive", "the stop")
        operator.await_records(4)

    def test_a_wrong_setting_is_an_error_in_the_journal_and_is_not_retried(self, operator):
        operator.configure(operator.settings + "colour: blue")
        assert operator.attempt("systemctl start gobot").returncode
        operator.await_error("colour")
        assert (operator.show("ActiveState"), operator.show("ExecMainStatus")) == ("failed", "2")
        operator.configure(operator.settings)

    def test_an_outside_engine_plays_and_cannot_read_the_key(self, operator):
        operator.machine.write("/opt/engine", ENGINE)
        operator.configure(operator.settings + "strength: {command: sh /opt/engine}")
        assert "# engine: GNU Go" in operator.run("gobot check")
        operator.run("systemctl restart gobot")
        operator.begin_game()
        wait_for(lambda: "strength=outside" in operator.run("journalctl --unit gobot"), "the engine's move")
        operator.end_game()
        seen = operator.run("cd /var/lib/gobot/engines; cat seen home")
        assert (operator.key in seen, seen.count("cat: ")) == (False, 2), seen
        assert "outside_failed" not in operator.run("journalctl --unit gobot")
        operator.run("systemctl stop gobot")
        operator.configure(operator.settings)

    def test_the_gpu_is_prepared_outside_the_device_policy_and_its_absence_reported(self, operator):
        operator.follow("An NVIDIA GPU")
        operator.await_error("the GPU cannot be used")
        assert "Finished gobot-gpu.service" in operator.run("journalctl --unit gobot-gpu")
        assert operator.run("systemctl show -P DevicePolicy gobot-gpu") == "auto"
        assert "gobot-gpu.service" in operator.show("After")

    def test_a_reboot_waits_for_no_game(self, operator):
        operator.begin_game()
        journal = operator.machine.reboot()
        assert "leaving live games to the next start" in journal
        assert operator.key not in journal


class TestAnUpgrade:
    def test_the_last_release_is_installed_by_its_own_manual(self, operator):
        operator.follow("Installing as a systemd service", "released")
        operator.play_game()
        operator.await_records(1)

    def test_the_upgrade_keeps_the_records(self, operator):
        assert "state_dir: /var/lib/gobot" in operator.follow("Upgrading")
        assert "/opt/gobot-2/" in operator.run(f"cat /proc/{operator.show('MainPID')}/cmdline")
        operator.play_game()
        operator.await_records(2)

    def test_the_last_release_runs_again_after_going_back(self, operator):
        operator.follow("Going back")
        assert "/opt/gobot-1/" in operator.run(f"cat /proc/{operator.show('MainPID')}/cmdline")
        operator.await_records(1)
        operator.run("systemctl reload gobot")
        operator.play_game()
        operator.await_records(2)

    def test_a_second_upgrade_has_the_games_of_both(self, operator):
        operator.follow("Upgrading")
        operator.await_records(3)
        assert operator.errors() == ""
        assert "compiling the kernels" not in operator.run("journalctl --unit gobot")

    def test_a_reboot_ends_a_drain_that_has_begun(self, operator):
        operator.begin_game()
        operator.run("systemctl stop --no-block gobot")
        operator.await_status("Stopping: 1 game")
        assert "leaving live games to the next start" in operator.machine.reboot()
