"""YAML, read into a tree that remembers where each part was written.

Every scalar stays text, and the models decide what it means. YAML's own guesses would turn `off` into a
boolean, `0123` into 83 and `1:30` into 90 whichever setting they stood for.
"""

import re
from dataclasses import dataclass

import yaml

from gobot.errors import InputError

MAX_DEPTH = 16
MAX_ENTRIES = 100_000  # Aliases can expand a small file enormously.
MAX_CHARACTERS = 2 << 20

_YAML_TAG = "tag:yaml.org,2002:"
_CURLY_QUOTES = re.compile("[\u201c\u201e](.*)[\u201c\u201d]|\u2018(.*)\u2019")


@dataclass
class SettingEntry:
    value: "str | list[SettingEntry] | dict[str, SettingEntry] | None"  # None where it was left empty
    where: str  # such as "gobot.yaml, line 3"


def decode(data: bytes, source: str) -> str:
    """Return the text as PyYAML decodes it: UTF-8, or UTF-16 after a byte-order mark.

    Raise InputError, naming `source` and the line, for any other bytes and for control characters.
    """
    try:
        text = yaml.reader.Reader(data).prefix(len(data) + 1)
    except yaml.reader.ReaderError as error:
        control = error.encoding == "unicode"  # Its position then counts characters, not bytes.
        offset = data.find(chr(error.character).encode()) if control else error.position
        line = data.count(b"\n", 0, offset) + 1
        cause = "there is a control character" if control else "this is not UTF-8"
        raise InputError(f"{source}, line {line}: {cause}; save the file as UTF-8 text") from None
    return text.removesuffix("\0").removeprefix("\N{BYTE ORDER MARK}")


def normal_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def show_key(key: str) -> str:
    """Return only a key's first word, since a typo such as `api_key:abc` makes a secret part of the key."""
    word = re.match(r"[\w.-]{0,24}", key)
    return key if word is None or word[0] == key else f"{word[0]}..."


def parse(text: str, source: str, *, numbered: bool = True) -> SettingEntry:
    """Return the tree of one YAML document, or raise InputError.

    `source` names the document in messages, with a line number if `numbered`.
    """
    return _Reader(source, numbered).read(text)


class _Reader:
    def __init__(self, source: str, numbered: bool) -> None:
        self._source, self._numbered = source, numbered
        self._entries = self._characters = 0

    def read(self, text: str) -> SettingEntry:
        # Text pasted from a web page is indented with no-break spaces.
        text = re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
        text = text.replace("\N{BYTE ORDER MARK}", "")  # Concatenated files may each have one.
        text = "\n".join(line.rstrip(" \t") for line in text.split("\n"))
        try:
            documents = list(yaml.compose_all(text, yaml.SafeLoader))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text.split("\n")) from None
        except yaml.reader.ReaderError as error:
            where = self._where(text.count("\n", 0, error.position))
            raise InputError(f"{where}: there is a control character; is this a text file?") from None
        except RecursionError:
            raise InputError(f"{self._source}: the settings are nested too deeply") from None
        entries = [self._entry(node, 0) for node in documents]
        filled = [entry for entry in entries if entry.value is not None]
        if len(filled) > 1:
            raise InputError(f"{filled[1].where}: a second document begins; remove the --- above it")
        return filled[0] if filled else SettingEntry(None, self._source)

    def _where(self, line_index: int) -> str:
        return f"{self._source}, line {line_index + 1}" if self._numbered else self._source

    def _syntax_error(self, error: yaml.MarkedYAMLError, lines: list[str]) -> InputError:
        # PyYAML's message quotes the file, which may hold a secret, so only its fixed words are used.
        problem = error.problem or ""
        unfinished = "stream end" in problem or "end of stream" in problem or "expected ':'" in problem
        mark = (error.context_mark if unfinished else None) or error.problem_mark
        index = min(mark.line if mark else 0, len(lines) - 1)
        if "'\\t'" in problem:
            cause = "there is a tab, and YAML takes only spaces"
        elif "quoted scalar" in (error.context or ""):
            cause = "a quote is not closed" if unfinished else "a backslash needs single quotes round it"
        elif "flow" in (error.context or ""):
            if re.search(r"(?<![\"'])\$\{", lines[index]):
                cause = 'inside brackets a variable needs quotes, as in "${NAME}"'
            else:
                index = min(error.context_mark.line, index) if error.context_mark else index
                cause = "a bracket is not closed, or a comma is missing inside it"
        elif "expected ':'" in problem:
            cause = "expected `key: value`, with a space after the colon"
        elif "mapping values" in problem or "block end" in problem:
            cause = "check the indentation, the quotes, and that each key here and above ends in `: `"
        else:
            cause = "this is not YAML; a value that starts with a symbol needs quotes"
        return InputError(f"{self._where(index)}: {cause}")

    def _entry(self, node: yaml.Node, depth: int) -> SettingEntry:
        where = self._where(node.start_mark.line)
        self._entries += 1
        self._characters += len(node.value)
        if depth > MAX_DEPTH or self._entries > MAX_ENTRIES or self._characters > MAX_CHARACTERS:
            raise InputError(f"{where}: the settings are nested too deeply or repeated too often")
        if not node.tag.startswith(_YAML_TAG):
            raise InputError(f"{where}: a value that starts with ! needs quotes")
        if isinstance(node, yaml.MappingNode):
            return SettingEntry(self._mapping(node, depth), where)
        if isinstance(node, yaml.SequenceNode):
            return SettingEntry([self._item(item, depth + 1) for item in node.value], where)
        if curly := _CURLY_QUOTES.fullmatch(node.value):
            return SettingEntry(curly[1] or curly[2] or "", where)
        return SettingEntry(None if node.tag == f"{_YAML_TAG}null" else node.value, where)

    def _item(self, node: yaml.Node, depth: int) -> SettingEntry:
        """Return a list item's entry. An item has no default, so `null` stays text: it may be a name."""
        entry = self._entry(node, depth)
        return SettingEntry(node.value, entry.where) if entry.value is None and node.value else entry

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, SettingEntry]:
        own: dict[str, SettingEntry] = {}
        merged: dict[str, SettingEntry] = {}
        for key_node, value_node in node.value:
            where = self._where(key_node.start_mark.line)
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{where}: a key must be a plain word")
            self._characters += len(key_node.value)
            key, value = normal_key(key_node.value), self._entry(value_node, depth + 1).value
            if key == "<<":
                for section in [item.value for item in value] if isinstance(value, list) else [value]:
                    if not isinstance(section, dict):
                        raise InputError(f"{where}: << must be given a section, as in `<<: *name`")
                    merged = section | merged
            elif key in own:
                first = own[key].where.removeprefix(f"{self._source}, ")
                raise InputError(f"{where}: {show_key(key)} is given twice, first at {first}")
            else:
                own[key] = SettingEntry(value, where)
        return merged | own
