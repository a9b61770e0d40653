"""The default greeting and farewell in other languages, by the site's language codes. A model wrote them."""

# ruff: noqa: RUF001 (these scripts have letters and punctuation that resemble ASCII's)

from gobot.settings.policy import DEFAULT_FAREWELL, DEFAULT_GREETING

_GREETINGS_AND_FAREWELLS = {
    "de": ("Hallo, ich wünsche dir eine gute Partie.", "Vielen Dank für die Partie."),
    "es": ("Hola, que tengas una buena partida.", "Muchas gracias por la partida."),
    "fr": ("Bonjour, et bonne partie.", "Merci pour cette partie."),
    "it": ("Salve, e buona partita.", "Grazie della partita."),
    "ja": ("よろしくお願いします。", "ありがとうございました。"),
    "ko": ("안녕하세요, 잘 부탁드립니다.", "잘 두었습니다. 감사합니다."),
    "nl": ("Hallo, en een goede partij gewenst.", "Bedankt voor de partij."),
    "pl": ("Dzień dobry, życzę udanej partii.", "Dziękuję za partię."),
    "pt": ("Olá, e boa partida.", "Agradeço a partida."),
    "ru": ("Здравствуйте, хорошей вам партии.", "Спасибо за партию."),
    "zh-cn": ("你好，请多指教。", "谢谢指教。"),
    "zh-tw": ("你好，請多指教。", "謝謝指教。"),
}

TRANSLATIONS = {
    english: {"en": english} | {language: pair[at] for language, pair in _GREETINGS_AND_FAREWELLS.items()}
    for at, english in enumerate((DEFAULT_GREETING, DEFAULT_FAREWELL))
}
