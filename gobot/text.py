"""Other people's text, made safe to show."""


def printable(text: str, stand_in: str | None = None) -> str:
    """A control character would act on a terminal or split a line, so it is escaped, or else replaced."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else stand_in or ascii(letter)[1:-1] for letter in text)
