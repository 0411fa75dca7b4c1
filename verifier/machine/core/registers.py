"""The configuration that the threads share, of which some bits may be unset."""

from verifier.machine.core.description import Description, Instance
from verifier.machine.core.ordering import Moment, Races, Watched
from verifier.machine.units.shapes import ALL, Bits

BANKS = 2


def field_name(instance: Instance) -> str:
    name, index = instance
    return f"{name.replace('_', ' ')} {index}"


class Configuration:
    """The registers that all threads share. Races are looked for field by field."""

    def __init__(self, description: Description, races: Races, *, zeroed: bool) -> None:
        self._description = description
        self._registers: dict[tuple[int, int], Bits] = {}
        self.fields: list[dict[Instance, Watched]] = [{} for _ in range(BANKS)]
        for bank, own in enumerate(self.fields):
            for number, fields in description.layout.within.items():
                if bank != self._bank(bank, number):
                    own |= {instance: self.fields[0][instance] for instance, _ in fields}
                    continue
                unset = [] if zeroed or bank else [each for each in fields if each[0][0] not in description.at_rest]
                self._registers[bank, number] = Bits(0, sum(field.mask for _, field in unset))
                for instance, field in fields:
                    what = f"the {field_name(instance)} in configuration register {number}{' of bank 1' * bank}"
                    own[instance] = Watched(races, what, None if (instance, field) in unset else 0)

    def _bank(self, bank: int, number: int) -> int:
        return bank if number < self._description.first_global_register else 0

    def read(self, moment: Moment, bank: int, number: int) -> Bits:
        for instance, _ in self._description.layout.within.get(number, ()):
            self.fields[bank][instance].read(moment)
        return self._registers.get((self._bank(bank, number), number), Bits(0))

    def write(self, moment: Moment, bank: int, number: int, new: Bits, mask: int = ALL) -> None:
        key = self._bank(bank, number), number
        bits = self._registers[key] = self._registers.get(key, Bits(0)).merged(new, mask)
        for instance, field in self._description.layout.within.get(number, ()):
            if field.mask & mask:
                self.fields[bank][instance].write(moment, None if field.of(bits.unset) else field.of(bits.value))
