"""Ways to spoil a model file."""

import struct
import zlib


def mended(data):
    """The same bytes with the right size and checksum, so that the loader goes on to read them."""
    return bytes(data[:8]) + struct.pack("<II", len(data), zlib.crc32(data[16:])) + bytes(data[16:])


def with_word(data, offset, value):
    return data[:offset] + struct.pack("<i", value) + data[offset + 4 :]
