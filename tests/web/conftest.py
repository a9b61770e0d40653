import shutil

import pytest

from tests.web.browser import chromium, open_tab
from tests.web.harness import open_site


@pytest.fixture
async def site(tmp_path):
    async with open_site(tmp_path) as site:
        yield site


@pytest.fixture
async def real_site(tmp_path):
    async with open_site(tmp_path, practice=False) as site:
        yield site


@pytest.fixture(scope="module")
def devtools(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed (apt-get install chromium)")
    with chromium(program, tmp_path_factory.mktemp("chromium")) as address:
        yield address


@pytest.fixture
async def tab(devtools):
    async with open_tab(devtools) as tab:
        yield tab
