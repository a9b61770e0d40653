"""A real systemd, booted in a container that borrows the host's /usr and has no network but its loopback."""

import os
import shutil
import subprocess
import sysconfig
import time
import uuid
from pathlib import Path

TIMEOUT = 300  # seconds; far less than a drain
FOLDERS = "usr etc/systemd/system opt root var/lib var/cache var/tmp var/log/journal"

# Under cgroup v1 systemd never hears that a unit is empty, so the container gets a v2 group of its own.
BOOT = """
echo $$ >"$GROUP/cgroup.procs"
exec unshare --mount --propagation private sh -ec '
    mount -t tmpfs tmpfs /run
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec systemd-nspawn --directory "$ROOT" --machine gobot-test --boot \
        --bind-ro /usr --tmpfs /usr/local --bind-ro "$DEPENDENCIES:/opt/dependencies" --private-network \
        --register=no --keep-unit --console=passive --link-journal=no --resolv-conf=off --quiet \
        --system-call-filter="landlock_create_ruleset landlock_add_rule landlock_restrict_self" \
        -- systemd.unit=basic.target'
"""


def wait_for(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.3)
    return result


class Container:
    """A context manager. This environment's packages are in /opt/dependencies."""

    def __init__(self, root):
        self.root = root
        mounts = subprocess.check_output(["findmnt", "-nft", "cgroup2", "-o", "TARGET"], text=True)
        self._group = Path(mounts.strip()) / f"gobot-test-{os.getpid()}"
        for folder in FOLDERS.split():
            (root / folder).mkdir(parents=True)
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / name).symlink_to(f"usr/{name}")
        for name in ("os-release", "nsswitch.conf", "ld.so.cache"):
            shutil.copy(f"/etc/{name}", root / "etc")
        (root / "usr/lib").mkdir()
        shutil.copy("/etc/os-release", root / "usr/lib")
        self.write("/etc/machine-id", uuid.uuid4().hex + "\n")
        self.write("/etc/hosts", "127.0.0.1 localhost\n")
        for name in ("passwd", "group"):
            lines = Path("/etc", name).read_text().splitlines(keepends=True)
            system = (line for line in lines if not 1000 <= int(line.split(":")[2]) < 65534)
            self.write(f"/etc/{name}", "".join(line for line in system if not line.startswith("gobot:")))

    def __enter__(self):
        self._group.mkdir()
        places = {"GROUP": self._group, "ROOT": self.root, "DEPENDENCIES": sysconfig.get_path("purelib")}
        self._nspawn = subprocess.Popen(["sh", "-ec", BOOT], env=os.environ | places)
        try:
            self._init = wait_for(self._find_init, "systemd to start")
            wait_for(lambda: self.attempt("systemctl is-active basic.target").returncode == 0, "the boot")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        (self._group / "cgroup.kill").write_text("1")
        self._nspawn.wait()
        wait_for(lambda: "populated 0" in (self._group / "cgroup.events").read_text(), "the container's end")
        for folder, _, _ in os.walk(self._group, topdown=False):
            Path(folder).rmdir()

    def _find_init(self):
        assert self._nspawn.poll() is None, "systemd-nspawn has failed"
        command = ["pgrep", "--parent", str(self._nspawn.pid), "--exact", "systemd"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()

    def path(self, name):
        return self.root / name.lstrip("/")

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)

    def attempt(self, script, typed=""):
        """Run a script in root's login shell."""
        spaces = ["--mount", "--uts", "--ipc", "--net", "--pid", "--cgroup", "--root", "--wd"]
        shell = ["env", "-i", "HOME=/root", "PATH=/usr/sbin:/usr/bin", "LANG=C.UTF-8", "bash", "-lec", script]
        command = ["nsenter", "--target", self._init, *spaces, *shell]
        return subprocess.run(
            command, input=typed, capture_output=True, text=True, timeout=TIMEOUT, check=False
        )

    def run(self, script, typed=""):
        """Returns what the script printed, which must succeed."""
        done = self.attempt(script, typed)
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout.strip()

    def reboot(self):
        """Returns the journal, once the machine is down. It does not come up again."""
        self.attempt("systemctl reboot")
        self._nspawn.wait(TIMEOUT)
        return self.journal()

    def journal(self):
        command = ["journalctl", "--directory", self.path("/var/log/journal"), "--no-hostname"]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout
