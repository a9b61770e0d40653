"""Small networks with random weights in KataGo's format, with every kind of block and activation."""

import itertools

import numpy as np


def random_network(
    version,
    *,
    binary=True,
    trunk=8,
    inner=6,
    transformer=False,
    tip=None,
    human=False,
    pass_alive=False,
    channels=None,
    sharpness=1,
):
    """Return a file's bytes. `tip` is None for a batch normalisation, or else "point" or "board".

    `sharpness` multiplies the logits of the points.
    """
    rng, out = np.random.default_rng(version), []
    names = ["MISH", "RELU", "SILU" if version >= 17 else "RELU", "IDENTITY"]
    kinds = itertools.cycle(f"ACTIVATION_{name}" for name in names)

    def write_tokens(*words):
        out.extend(f"{word}\n".encode() for word in words)

    def floats(values):
        values = values.astype("<f4")
        out.append(
            b"@BIN@" + values.tobytes() + b"\n" if binary else " ".join(map(str, values)).encode() + b"\n"
        )

    def conv(width, inputs, outputs, scale=1):
        write_tokens("conv", width, width, inputs, outputs, 1, 1)
        floats(scale * rng.normal(0, inputs**-0.5 / width, width * width * inputs * outputs))

    def activation():
        write_tokens("act", *[next(kinds)] * (version >= 11))

    def norm(width):
        write_tokens("norm", width, 1e-4, version % 2, 1)
        for low, high in [(-0.3, 0.3), (0.5, 2), *[(0.5, 1.5)] * (version % 2), (-0.3, 0.3)]:
            floats(rng.uniform(low, high, width))
        activation()

    def linear(inputs, outputs, bias=False):
        write_tokens("matmul", inputs, outputs)
        floats(rng.normal(0, inputs**-0.5, inputs * outputs))
        if bias:
            write_tokens("bias", outputs)
            floats(rng.normal(0, 0.3, outputs))

    def rms(width):
        write_tokens("rms", width, 1e-6)
        floats(rng.uniform(0.5, 1.5, width))

    def attention(width, heads, key_heads, key_width, value_width, rotation):
        write_tokens("transformer_attention_block", "attention", heads, key_heads, key_width, value_width)
        write_tokens(int(rotation is not None), int(rotation == "learned"))
        rms(width)
        linear(width, heads * key_width), linear(width, key_heads * key_width)
        linear(width, key_heads * value_width), linear(heads * value_width, width)
        if rotation == "fixed":
            write_tokens("theta", 100.0)
        if rotation == "learned":
            write_tokens("frequencies", key_heads, key_width // 2, 2)
            floats(rng.normal(0, 1, key_heads * key_width))

    def feed_forward(width):
        write_tokens("transformer_ffn_block", "ffn", width, 2 * width, 1)
        rms(width), linear(width, 2 * width), linear(width, 2 * width), linear(2 * width, width)

    def metadata_encoder():
        write_tokens("metadata", 192, "matmul", 192, 9)
        weights = rng.normal(0, 0.2, (192, 9))
        weights[86] = 0  # the board's area, as KataGo's exporter leaves it
        floats(weights.ravel())
        write_tokens("bias", 9), floats(rng.normal(0, 0.3, 9)), activation()
        linear(9, 9, bias=True), activation(), linear(9, trunk)

    def block(kind, width):
        write_tokens(kind, "block", *[2] * (kind == "nested_bottleneck_block"))
        norm(width)
        conv(1 if kind == "nested_bottleneck_block" else 3, width, inner)
        if kind == "gpool_block":
            conv(3, width, 4), norm(4), linear(12, inner)
        if kind == "nested_bottleneck_block" and transformer:
            attention(inner, 2, 2, 8, 8, "learned"), feed_forward(inner)
        elif kind == "nested_bottleneck_block":
            block("gpool_block", inner), block("ordinary_block", inner)
        norm(inner)
        conv(1 if kind == "nested_bottleneck_block" else 3, inner, width)

    channels = channels or (1 if version < 12 else 2 if version < 16 else 4)
    write_tokens(
        "random",
        version,
        22,
        19,
        *[20, 17, 20, 23, 40, 0.25, 30] * (version >= 13),
        *[int(human), int(pass_alive), 0, 0, 0, 0, 0, 0] * (version >= 15),
    )
    write_tokens("trunk", 3 + 4 * transformer, trunk, inner, inner, inner, 4)
    write_tokens(*[int(tip is not None), 0, 0, 0, 0, 0] * (version >= 15))
    conv(5, 22, trunk), linear(19, trunk)
    if human:
        metadata_encoder()
    block("ordinary_block", trunk), block("gpool_block", trunk), block("nested_bottleneck_block", trunk)
    if transformer:
        attention(trunk, 4, 2, 6, 4, "learned"), attention(trunk, 2, 1, 8, 8, "fixed")
        attention(trunk, 3, 3, 5, 2, None), feed_forward(trunk)
    if tip:
        write_tokens("tip", trunk, 1e-6, int(tip == "board"), 0)
        floats(rng.uniform(0.5, 1.5, trunk)), floats(rng.uniform(-0.3, 0.3, trunk)), activation()
    else:
        norm(trunk)
    write_tokens("policy", *[channels, 0, 0, 0] * (version >= 17))
    conv(1, trunk, 5), conv(1, trunk, 4), norm(4), linear(12, 5), norm(5), conv(1, 5, channels, sharpness)
    if version >= 15:
        linear(12, 5, bias=True), activation(), linear(5, channels)
    else:
        linear(12, channels)
    write_tokens("value", *[0, 0, 0] * (version >= 17))
    conv(1, trunk, 5), norm(5), linear(15, 7, bias=True), activation()
    linear(7, 3, bias=True), linear(7, 4 if version == 8 else 6, bias=True), conv(1, 5, 1)
    return b"".join(out)
