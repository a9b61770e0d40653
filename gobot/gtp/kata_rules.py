"""Rules as KataGo's GTP commands write them."""

import json

from gobot.errors import InputError
from gobot.go.rule_names import rules_named
from gobot.go.rules import Compensation, Rules

_BONUSES = {Compensation.NONE: "0", Compensation.EVERY_STONE: "N", Compensation.ALL_BUT_ONE: "N-1"}


def _fields(rules: Rules) -> dict[str, str | bool]:
    return {
        "friendlyPassOk": rules.removes_dead and not rules.territory,
        "hasButton": False,
        "ko": rules.ko.name,
        "scoring": "TERRITORY" if rules.territory else "AREA",
        "suicide": rules.suicide,
        "tax": "SEKI" if rules.territory else "NONE",
        "whiteHandicapBonus": _BONUSES[rules.compensation],
    }


def write_rules(rules: Rules) -> str:
    return json.dumps(_fields(rules), separators=(",", ":"))


def with_rule(rules: Rules, name: str, value: str) -> Rules:
    """Return the rules with one of KataGo's fields changed. Raise InputError if gobot cannot play them."""
    fields = {key.lower(): given for key, given in _fields(rules).items()}
    if name.lower() not in fields:
        raise InputError(f"syntax error: expected one of {', '.join(_fields(rules))}, not {name!r}")
    if name.lower() == "scoring":  # each way of counting has its own tax, and this flag only matters by area
        del fields["tax"]
        fields["friendlypassok"] = rules.removes_dead
    return rules_named(json.dumps(fields | {name.lower(): value}))
