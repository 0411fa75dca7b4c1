"""Turns the emulator's log into a trace: raw words and records of vector operations, each with its source lines."""

import struct
from collections.abc import Callable, Iterable

from verifier.base.errors import InputError
from verifier.base.program import Location, Word
from verifier.frontend import limits
from verifier.frontend.emulator import TOO_MANY_WORDS, Emulator, Log
from verifier.frontend.instrument import ENTER, LEAVE
from verifier.frontend.riscv import is_tensix, tensix_bits
from verifier.frontend.vectors.records import RECORD_OPCODE, RECORD_WORDS, Record, Trace, read_record

Callers = tuple[int, ...]  # The addresses of the calls in progress, innermost first.
Locate = Callable[[Iterable[int]], tuple[Location, ...]]


class Tracer:
    def __init__(self, emulator: Emulator, locate: Locate) -> None:
        self._emulator, self._locate = emulator, locate
        self._located: dict[Callers, tuple[Location, ...]] = {}
        self._words: dict[tuple[int, int, Callers, str], Word] = {}

    def trace(self, log: Log) -> Trace:
        overflows = dict(reversed(log.overflows))
        items: list[Word | Record] = []
        record: list[int] = []
        callers: Callers = ()
        overflow = ""
        for index, (tag, value) in enumerate(struct.iter_unpack("<II", log.records)):
            overflow = overflow or overflows.get(index, "")
            if tag & (ENTER | LEAVE):
                callers = _after(tag, callers)
            elif record or (value >> 24 == RECORD_OPCODE and self._emulator.is_recorder(tag)):
                record.append(value)
                if len(record) == RECORD_WORDS:
                    items.append(read_record(record, self._emulator.text_at, self._stack(callers), callers))
                    record = []
            else:
                key = tag, value, callers, overflow
                items.append(self._words.get(key) or self._words.setdefault(key, self._word(*key)))
                overflow = ""
        if len(items) > limits.WORDS_PER_CALL:
            raise InputError("".join(f"{line}: " for line in items[-1].stack[:1]) + TOO_MANY_WORDS)
        return tuple(items)

    def stack_at(self, address: int, log: Log) -> tuple[Location, ...]:
        """Of the instruction at which the logged run stopped."""
        callers: Callers = ()
        for tag, _ in struct.iter_unpack("<II", log.records):
            callers = _after(tag, callers)
        return self._stack((address, *callers))

    def _stack(self, addresses: Callers) -> tuple[Location, ...]:
        if addresses not in self._located:
            self._located[addresses] = self._locate(addresses)
        return self._located[addresses]

    def _word(self, site: int, value: int, callers: Callers, overflow: str) -> Word:
        code = self._emulator.code[site]
        return Word(tensix_bits(code) if is_tensix(code) else value, self._stack((site, *callers)), overflow)


def _after(tag: int, callers: Callers) -> Callers:
    if tag & ENTER:
        return tag - ENTER, *callers
    return callers[1:] if tag & LEAVE else callers
