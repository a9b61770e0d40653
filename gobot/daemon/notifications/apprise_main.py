"""A child process that sends one message with Apprise, so that a service that hangs can be killed.

It reads the URL, the title and the body from standard input as JSON, and exits with status 1 if it fails.
"""

import json
import sys

from apprise import Apprise, AppriseAsset, NotifyFormat


def main() -> int:
    message = json.load(sys.stdin)
    asset = AppriseAsset(app_id="gobot", app_desc="gobot", image_url_mask="", image_url_logo="")
    service = Apprise(message["url"], asset=asset)
    return 0 if service.notify(message["body"], message["title"], body_format=NotifyFormat.TEXT) else 1


if __name__ == "__main__":
    sys.exit(main())
