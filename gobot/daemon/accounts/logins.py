"""Which keys have ever logged in.

A server may refuse a good key while it restarts. Were that taken for a wrong key because the daemon had
just restarted too, the account would stop for good.
"""

import hashlib
import logging
import os
from pathlib import Path

from pydantic import SecretStr

log = logging.getLogger(__name__)


class SuccessfulLoginFile:
    """An empty file, named by a slow hash of the key, in a folder that only its owner can list."""

    def __init__(self, state_dir: Path, site: str, secret: SecretStr) -> None:
        key = secret.get_secret_value().encode()
        digest = hashlib.scrypt(key, salt=site.encode(), n=1 << 14, r=8, p=1, dklen=16)
        self._path = state_dir / "logins" / digest.hex()
        self.has_worked = os.path.exists(self._path)  # noqa: PTH110 (Path.exists raises if access is denied)

    def worked(self) -> None:
        if not self.has_worked:
            self.has_worked = True
            try:
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                self._path.touch()
            except OSError as error:
                log.warning("could not note the login", extra={"cause": error.strerror})
