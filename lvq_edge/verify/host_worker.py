"""Calls the probe through cffi, in a process of its own, which a bad header may crash or hang."""

import struct
import sys

REQUEST = struct.Struct("4Q")  # check, rows, bytes of input that follow, bytes of output


def serve(library: str) -> None:
    import cffi

    ffi = cffi.FFI()
    ffi.cdef("void lvq_probe_collect(int32_t, const void *, uint32_t, void *);")
    collect = ffi.dlopen(library).lvq_probe_collect
    while request := sys.stdin.buffer.read(REQUEST.size):
        check, rows, input_size, output_size = REQUEST.unpack(request)
        inputs, outputs = sys.stdin.buffer.read(input_size), bytearray(output_size)
        collect(check, ffi.from_buffer(inputs), rows, ffi.from_buffer(outputs))
        sys.stdout.buffer.write(outputs)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
