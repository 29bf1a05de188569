"""Seeded damage to bytes, for the tests of va's own parsers."""

_ODD = [
    *(bytes([byte]) for byte in b"{}[]\",:\\/*#='.\n\r\t \0\x0c\xff"),
    *(b"//", b"/*", b"*/", b'"""', b"'''", b"\r\n", b"\n\n", b"\\ud83d", b"null", b"NaN"),
    *(b"1e999", b"9" * 5000, b"[" * 1100, "\ufeff".encode(), "\u2028".encode(), "\xa0".encode()),
]


def mutated(data, generator):
    """`data` with a few cuts, repeats, moved lines and odd insertions; now and then, only noise."""
    if generator.random() < 0.05:
        return b"".join(generator.choices(_ODD, k=generator.randrange(8))) + generator.randbytes(2)
    for _ in range(generator.choice([1, 1, 2, 3])):
        start = generator.randrange(len(data) + 1)
        end = start + generator.randrange(12)
        lines = data.splitlines(keepends=True) or [b""]
        match generator.randrange(6):
            case 0:
                data = data[:start] + data[end:]
            case 1:
                data = data[:end] + data[start:]
            case 2:
                line = generator.choice(lines)
                if generator.random() < 0.5:
                    lines.remove(line)
                lines.insert(generator.randrange(len(lines) + 1), line)
                data = b"".join(lines)
            case _:
                data = data[:start] + generator.choice(_ODD) + data[start:]
    return data
