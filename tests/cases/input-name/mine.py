from verifier.spec import extreme, spec


@spec
def mine(k):
    a, b = k.input("later a", 0), k.input("later b", 1)
    k.output("out", 0).expect_each("value", lambda x, y: extreme("max", [x, y], k.format), a, b, order="hardware")
