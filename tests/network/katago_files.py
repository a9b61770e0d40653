"""Small networks with random weights in KataGo's format, with every kind of block and activation."""

import itertools

import numpy as np


def random_network(version, *, binary=True, trunk=8, inner=6):
    rng, out = np.random.default_rng(version), []
    kinds = itertools.cycle(["ACTIVATION_MISH", "ACTIVATION_RELU", "ACTIVATION_RELU", "ACTIVATION_IDENTITY"])

    def write_tokens(*words):
        out.extend(f"{word}\n".encode() for word in words)

    def floats(values):
        values = values.astype("<f4")
        out.append(
            b"@BIN@" + values.tobytes() + b"\n" if binary else " ".join(map(str, values)).encode() + b"\n"
        )

    def conv(width, inputs, outputs):
        write_tokens("conv", width, width, inputs, outputs, 1, 1)
        floats(rng.normal(0, inputs**-0.5 / width, width * width * inputs * outputs))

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

    def block(kind, width):
        write_tokens(kind, "block", *[2] * (kind == "nested_bottleneck_block"))
        norm(width)
        conv(1 if kind == "nested_bottleneck_block" else 3, width, inner)
        if kind == "gpool_block":
            conv(3, width, 4), norm(4), linear(12, inner)
        if kind == "nested_bottleneck_block":
            block("gpool_block", inner), block("ordinary_block", inner)
        norm(inner)
        conv(1 if kind == "nested_bottleneck_block" else 3, inner, width)

    channels = 1 if version < 12 else 2 if version < 16 else 4
    write_tokens(
        "random",
        version,
        22,
        19,
        *[20, 17, 20, 23, 40, 0.25, 30] * (version >= 13),
        *[0] * 8 * (version >= 15),
    )
    write_tokens("trunk", 3, trunk, inner, inner, inner, 4, *[0] * 6 * (version >= 15))
    conv(5, 22, trunk), linear(19, trunk)
    (
        block("ordinary_block", trunk),
        block("gpool_block", trunk),
        block("nested_bottleneck_block", trunk),
        norm(trunk),
    )
    write_tokens("policy")
    conv(1, trunk, 5), conv(1, trunk, 4), norm(4), linear(12, 5), norm(5), conv(1, 5, channels)
    if version >= 15:
        linear(12, 5, bias=True), activation(), linear(5, channels)
    else:
        linear(12, channels)
    write_tokens("value")
    conv(1, trunk, 5), norm(5), linear(15, 7, bias=True), activation()
    linear(7, 3, bias=True), linear(7, 4 if version == 8 else 6, bias=True), conv(1, 5, 1)
    return b"".join(out)
