"""Just enough of protobuf's wire format to talk to Perfetto's engine and to look into a profile."""

import collections


def varint(number):
    low, rest = number & 127, number >> 7
    return bytes([low | 128]) + varint(rest) if rest else bytes([low])


def encode(fields):
    """`fields` maps field numbers to integers or bytes."""
    return b"".join(varint(tag << 3) + varint(value) if isinstance(value, int)
                    else varint(tag << 3 | 2) + varint(len(value)) + value
                    for tag, value in fields.items())


def take_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def packed(data):
    """The signed integers of a packed field."""
    at = 0
    while at < len(data):
        number, at = take_varint(data, at)
        yield number - (number >> 63 << 64)


def decode(data):
    """Maps each field's number to the list of its integers or bytes."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = take_varint(data, at)
        value, at = take_varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields[key >> 3].append(value)
    return fields
