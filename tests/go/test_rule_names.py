from dataclasses import replace

import pytest

from gobot.errors import InputError
from gobot.go.rule_names import rules_named
from gobot.go.rules import AGA, CHINESE, ING, JAPANESE, KOREAN, NEW_ZEALAND, RULE_SETS, TROMP_TAYLOR, Ko

LIZZIE = (
    '{"friendlyPassOk":true,"hasButton":false,"ko":"SITUATIONAL","scoring":"AREA","suicide":false,'
    '"tax":"NONE","whiteHandicapBonus":"N-1"}'
)


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        (CHINESE, ["Chinese rules", "chinese-ogs", "chinese_kgs", "中国规则", "CN", "Area scoring"]),
        (JAPANESE, ["JPN", "Japanese (territory)", "日本ルール", "koSIMPLEscoreTERRITORYtaxSEKIsui0"]),
        (KOREAN, ["한국룰"]),
        (AGA, ["AGA (Area)", "AGA (Territory)", "BGA", "koSITUATIONALscoreAREAtaxNONEsui0whbN-1", LIZZIE]),
        (NEW_ZEALAND, ["New_Zealand", "NZ", "koSITUATIONALscoreAREAtaxNONEsui1fpok1komi7"]),
        (ING, ["Ing Goe", "GOE", "Ing's SST rules"]),
        (TROMP_TAYLOR, ["TrompTaylor", "Tromp/Taylor", "koPOSITIONALscoreAREAtaxNONEsui1"]),
        (replace(CHINESE, ko=Ko.SIMPLE), ["koSIMPLEscoreAREAtaxNONEsui0whbN"]),
        (
            replace(JAPANESE, suicide=True),
            ['{"ko": "SIMPLE", "scoring": "TERRITORY", "friendlyPassOk": false}'],
        ),
    ],
)
def test_the_usual_spellings(rules, names):
    assert [rules_named(name) for name in names] == [rules] * len(names)


def test_every_rule_set_is_found_by_its_own_name():
    assert {name: rules_named(name) for name in RULE_SETS} == RULE_SETS


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Old Chinese", "choose from chinese"),
        ("Japanese (area)", "choose from chinese"),
        ("aga-button", "choose from chinese"),
        ("", "choose from chinese"),
        ("koSIMPLEscoreAREAtaxALLsui0", "the tax must be NONE"),
        ("koSITUATIONALscoreAREAtaxNONEsui0button1", "button"),
        ("koSPIGHTscoreAREAtaxNONEsui0", "'ko' cannot be 'spight'"),
        ('{"scoring": ', "Expecting value"),
        ('{"a":' + "[" * 100_000, "choose from chinese"),
    ],
    ids=lambda value: value[:20],
)
def test_other_rules_are_named_and_never_guessed(name, cause):
    with pytest.raises(InputError, match=cause) as error:
        rules_named(name)
    assert name[:80] in str(error.value) and len(str(error.value)) < 200
