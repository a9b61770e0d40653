import pytest

from tests.web.harness import open_site


@pytest.fixture
async def site(tmp_path):
    async with open_site(tmp_path) as site:
        yield site


@pytest.fixture
async def real_site(tmp_path):
    async with open_site(tmp_path, practice=False) as site:
        yield site
