"""A GTP engine that does as it is told: `mock_engine.py LOG REPLIES`.

LOG gets its process id, then each command. REPLIES is JSON that maps a command's name to its whole reply, or
to `crash`, `hang`, `flood`, `blank lines` or `chatter`, or to `wait`, which passes once LOG.go exists.
A list has a reply for each process that has used LOG, and its last reply serves all later ones.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def main(log, replies):
    earlier = Path(log.name).read_text().split().count("list_commands")
    print(os.getpid(), file=log, flush=True)
    print("a banner that is not GTP\n", flush=True)
    for line in sys.stdin:
        print(line.strip(), file=log, flush=True)
        reply = replies.get(line.split()[0], "=")
        if isinstance(reply, list):
            reply = reply[min(earlier, len(reply) - 1)]
        if reply == "wait":
            while not Path(f"{log.name}.go").exists():
                time.sleep(0.01)
            reply = "= pass"
        if reply == "crash":
            sys.exit("out of stones")
        if reply == "hang":
            print(subprocess.Popen(["sleep", "600"]).pid, file=log, flush=True)
            time.sleep(600)
        while reply == "flood":
            print("= on and on " * 100)
        while reply == "blank lines":
            print("\n" * 1000)
        if reply == "chatter":
            print("thinking\n" * 100_000, file=sys.stderr)
            reply = "= pass"
        print(f"{reply}\r\n\r", flush=True)


if __name__ == "__main__":
    with Path(sys.argv[1]).open("a") as file:
        main(file, {"list_commands": "= final_status_list", "genmove": "= PASS"} | json.loads(sys.argv[2]))
