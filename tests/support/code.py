"""Source code of any size."""


def functions(name, count):
    return "".join(
        f"def {name}_{n}(value):\n    total = value + {n}\n    return total * 2\n\n\n"
        for n in range(count)
    )
