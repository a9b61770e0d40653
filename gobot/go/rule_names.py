"""The names that people, servers, SGF files and KataGo give to rules."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gobot.errors import InputError
from gobot.go.rules import (
    AGA,
    CHINESE,
    ING,
    JAPANESE,
    KOREAN,
    NEW_ZEALAND,
    RULE_SETS,
    TROMP_TAYLOR,
    Compensation,
    Ko,
    Rules,
)

MAX_LENGTH = 400

_SPELLINGS = {
    CHINESE: "chinese china cn chn zh chineseogs chinesekgs area 中国 中國 中式 数子 數子 중국",
    JAPANESE: "japanese japan jp jpn ja territory 日本 日式 数目 數目 일본",
    KOREAN: "korean korea kr kor 韩国 韓國 韓国 한국",
    AGA: "aga american bga british french agaterritory",  # pass stones make AGA's two counts agree
    NEW_ZEALAND: "newzealand nz",
    ING: "ing ings goe inggoe sst ingsst ingssst 应氏 應氏 応氏",
    TROMP_TAYLOR: "tromptaylor tt",
}
_BY_SPELLING = {
    spelling + counting: rules
    for rules, spellings in _SPELLINGS.items()
    for spelling in spellings.split()
    for counting in ("", "territory" if rules.territory else "area")
}
_FILLER = re.compile(r"rules?(set)?|scoring|counting|规则|規則|ルール|룰|규칙|[\W_]")

# KataGo writes rules into SGF files in this form, and its GUIs send the same keys as JSON.
_KATAGO_STRING = re.compile(
    r"ko(?P<ko>[a-z]+?)scor(?:e|ing)(?P<scoring>area|territory)(?:tax(?P<tax>none|seki|all))?"
    r"sui(?P<suicide>[01])(?:button(?P<hasbutton>[01]))?(?:whb(?P<whitehandicapbonus>0|n-1|n))?"
    r"(?:fpok(?P<friendlypassok>[01]))?(?:komi-?[\d.]+)?"
)
_FLAG = {"true": True, "1": True, "false": False, "0": False}
_KATAGO_KEYS: dict[str, tuple[str, Mapping[str, Any]]] = {
    "ko": ("ko", {ko.name.lower(): ko for ko in Ko}),
    "scoring": ("territory", {"area": False, "territory": True}),
    "suicide": ("suicide", _FLAG),
    "whitehandicapbonus": (
        "compensation",
        {"0": Compensation.NONE, "n": Compensation.EVERY_STONE, "n-1": Compensation.ALL_BUT_ONE},
    ),
    "friendlypassok": ("removes_dead", _FLAG),
}


def rules_named(name: str) -> Rules:
    """Return the rules that a name, a KataGo rule string or KataGo's JSON stands for.

    KataGo's forms give the nearest of our rule sets, changed where they differ from it. Raise InputError,
    quoting the name, if it is unknown or asks for something that gobot cannot count.
    """
    text, shown = name.strip().lower(), repr(name if len(name) <= 80 else f"{name[:80]}...")
    if len(text) <= MAX_LENGTH:
        if rules := _BY_SPELLING.get(_FILLER.sub("", text)):
            return rules
        try:
            if spelled := _KATAGO_STRING.fullmatch(text):
                return _from_katago({key: value for key, value in spelled.groupdict().items() if value})
            if text.startswith("{"):
                return _from_katago({key: str(value).lower() for key, value in json.loads(text).items()})
        except ValueError as error:
            raise InputError(f"unsupported rules {shown}: {error}") from None
    raise InputError(f"unknown rules {shown}; choose from {', '.join(RULE_SETS)}")


def _from_katago(options: dict[str, str]) -> Rules:
    """Return the rules for KataGo's options. Raise ValueError for one that gobot does not support.

    Komi is not taken from them, as KataGo's `kata-set-rules` also leaves it alone.
    """
    fields: dict[str, Any] = {
        "ko": Ko.POSITIONAL,
        "territory": False,
        "suicide": True,
        "compensation": Compensation.NONE,
    }
    for key, value in options.items():
        if key in _KATAGO_KEYS and value in _KATAGO_KEYS[key][1]:
            field, meanings = _KATAGO_KEYS[key]
            fields[field] = meanings[value]
        elif key not in ("tax", "hasbutton", "komi"):
            raise ValueError(f"{key[:20]!r} cannot be {value[:20]!r}")
    counted_tax = "seki" if fields["territory"] else "none"
    if options.get("tax", counted_tax) != counted_tax:
        raise ValueError(f"with that scoring the tax must be {counted_tax.upper()}")
    if _FLAG.get(options.get("hasbutton", "0"), True):
        raise ValueError("the button is not played")
    if fields["territory"]:
        fields["removes_dead"] = True  # KataGo would settle dead stones in its encore instead
    nearest = max(
        (rules for rules in RULE_SETS.values() if rules.territory == fields["territory"]),
        key=lambda rules: sum(getattr(rules, field) == value for field, value in fields.items()),
    )
    return replace(nearest, **fields)
