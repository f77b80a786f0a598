"""Fuzzes the reader, and the analysis and legalizer behind it, with our fixtures as seeds.

    python -m benchmarks.fuzz SECONDS     with atheris (pip install atheris)

Any input must give a result or a located error. tests/mir/test_fuzz.py runs the same check on
Hypothesis's mutations; GISEL_FUZZ_EXAMPLES makes that run longer.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

_TOKEN = re.compile(r"[%$@]?[\w.-]+|\s+|.", re.DOTALL)
_ODD_TOKENS = """0 -1 99999999999999999999 s0 s1 s7 s80 s128 p0 p3 i32 bf16 <1 x s32> <vscale undef
    implicit-def killed %99 %bb.9 $noreg ( ) < > { } [ ] " ' ; # : :: , = --- ... | &a *a""".split()  # noqa: SIM905


def seeds() -> list[str]:
    """Each function of the fixtures, without its comments."""
    paths = sorted((Path(__file__).parent.parent / "fixtures").rglob("*.mir"))
    texts = [re.sub(r"(?m)^\s*[;#].*\n", "", path.read_text()) for path in paths]
    return [
        part
        for text in texts
        for part in ([text] if "--- |" in text else re.split(r"(?m)^(?=---)", text))
        if part.strip()
    ]


def mutate(text: str, other: str, draw: random.Random) -> str:
    """Swaps a token for one of its kind, or makes a rougher change."""
    tokens, spare = _TOKEN.findall(text) or [""], _TOKEN.findall(other) or [""]
    at = draw.randrange(len(tokens))
    alike = [token for token in spare + tokens if token[:1] == tokens[at][:1] != " "]
    lines = text.split("\n")
    row = draw.randrange(len(lines))
    choices = [
        [*tokens[:at], draw.choice(alike or spare), *tokens[at + 1 :]],
        [draw.choice(alike or spare) if token == tokens[at] else token for token in tokens],
        [*tokens[:at], draw.choice(_ODD_TOKENS), *tokens[at + draw.randrange(2) :]],
        [*tokens[:at], *tokens[at + 1 :]],
        tokens[:at],
        [
            "\n".join(
                [
                    *lines[:row],
                    draw.choice(other.split("\n") + lines),
                    *lines[row + draw.randrange(2) :],
                ]
            )
        ],
        [re.sub(rf"\b{draw.choice(['s32', 's16', 's1', 's64'])}\b", draw.choice(_TYPES), text)],
    ]
    return "".join(draw.choices(choices, [6, 2, 2, 1, 1, 3, 2])[0])


_TYPES = ["s0", "s1", "s8", "s16", "bf16", "s64", "s128", "p1", "<3 x s16>", "<vscale x 2 x s32>"]


def exercise(text: str) -> bool:
    """Whether the text loads. Raises on anything but a located MirError."""
    import analysis
    import legalizer
    import mir

    loaded = False
    try:
        module = mir.parse(text, "amdgcn-amd-amdhsa", "gfx900")
        loaded = True
        module.text(comments=False, afresh=True)
        for function in module:
            facts = analysis.analyze(function)
            for register in function.types:
                facts.known_bits(register)
            legalizer.legalize(function)
    except mir.MirError as error:
        assert error.location, error
        return loaded
    mir.parse(str(module), "amdgcn-amd-amdhsa", "gfx900")
    return loaded


def main(seconds: int) -> None:
    import atheris

    with atheris.instrument_imports(include=["mir"]):
        import mir  # noqa: F401

    texts = seeds()

    def mutator(data: bytes, max_size: int, seed: int) -> bytes:
        draw = random.Random(seed)
        if draw.random() < 0.3:
            return atheris.Mutate(data, max_size)
        text = mutate(data.decode(errors="replace"), draw.choice(texts), draw)
        return text.encode()[:max_size]

    with tempfile.TemporaryDirectory() as corpus:
        for index, text in enumerate(texts):
            Path(corpus, str(index)).write_text(text)
        flags = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=4096", "-rss_limit_mb=2048"]
        atheris.Setup(
            [sys.argv[0], corpus, *flags],
            lambda data: exercise(data.decode(errors="surrogateescape")),
            custom_mutator=mutator,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(int(sys.argv[1]))
