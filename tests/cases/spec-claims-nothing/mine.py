from verifier.spec import extreme, spec


@spec
def mine(k):
    a, b = k.input("a", 0), k.input("b", 1)
    out = k.output("out", 0)
    for at in out:
        out[at].eq(extreme("max", [a[at], b[at]], k.format))  # forgot out.claim(...)
