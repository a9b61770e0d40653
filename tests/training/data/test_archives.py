import io
import random
import tarfile
import zipfile

import pytest

from gobot.errors import InputError
from gobot.training.data.archives import sgf_files

FILES = {
    "a.sgf": b"(;B[aa])".ljust(512),
    "notes.txt": b"hello",
    "x" * 200 + ".SGF": b"(;B[bb])",
    "e.sgf": b"",
}


def pack(path, files, method=zipfile.ZIP_DEFLATED):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.bz2", "a.tar.xz"])
def test_an_archive_gives_its_sgf_files_whatever_it_is_called(tmp_path, name):
    path = pack(tmp_path / name, FILES).rename(tmp_path / "download")
    assert dict(sgf_files(path)) == {f"{path}:{name}": FILES[name] for name in FILES if name != "notes.txt"}


@pytest.mark.parametrize(
    ("name", "member"), [("a.zip", "a.sgf"), ("a.tar.gz", "a.sgf"), ("a.tar.gz", "skipped.txt")]
)
def test_an_archive_that_unpacks_too_far_is_refused(tmp_path, name, member):
    with pytest.raises(InputError, match="more than 100 times its size"):
        next(sgf_files(pack(tmp_path / name, {member: b";" * (20 << 20)})))


def test_archives_that_cannot_be_read_at_a_bounded_cost_or_at_all(tmp_path):
    locked = bytearray(pack(tmp_path / "locked.zip", FILES).read_bytes())
    locked[locked.index(b"PK\1\2") + 8] |= 1
    (tmp_path / "locked.zip").write_bytes(locked)
    for path, cause in [
        (tmp_path / "locked.zip", "it is encrypted"),
        (pack(tmp_path / "bz.zip", FILES, zipfile.ZIP_BZIP2), "another method than deflate"),
        (pack(tmp_path / "name.tar.gz", {"x" * 20_000: b""}), "a header of more than 16 KiB"),
    ]:
        with pytest.raises(InputError, match=f"cannot read {path}: .*{cause}"):
            list(sgf_files(path))


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.xz"])
def test_damage_never_gives_any_other_error(tmp_path, name):
    rng, refused = random.Random(0), 0
    whole = pack(path := tmp_path / name, FILES).read_bytes()
    for _ in range(80):
        data = bytearray(whole)
        data[rng.randrange(min(len(data), 1200))] = rng.randrange(256)
        path.write_bytes(data)
        try:
            list(sgf_files(path))
        except InputError:
            refused += 1
    assert refused
