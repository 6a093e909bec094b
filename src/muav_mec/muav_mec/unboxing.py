"""Hands Python's arguments to a kernel, and checks each array's type in machine code on the way.

Numba's own way takes longer than a small slot's work: it describes the arguments to look up their types, and
gives each array a reference count that every function then updates. A kernel only borrows its arrays.
"""

# mypy: disable-error-code="no-untyped-call"
import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

_BYTE, _INT, _SIZE = ir.IntType(8), ir.IntType(32), ir.IntType(8 * ctypes.sizeof(ctypes.c_ssize_t))
_POINTER, _SIZES = _BYTE.as_pointer(), _SIZE.as_pointer()
# The first fields after the object's header, as in NumPy's public C headers of versions 1 and 2.
_ARRAY = {
    "data": _POINTER, "nd": _INT, "dimensions": _SIZES, "strides": _SIZES, "base": _POINTER,
    "descr": _POINTER, "flags": _INT,
}  # fmt: skip
_DTYPE = {"typeobj": _POINTER, "kind": _BYTE, "type": _BYTE, "byteorder": _BYTE, "_": _BYTE, "type_num": _INT}
_VOID_SCALAR = {"size": _SIZE, "obval": _POINTER}
_BEHAVED = 0x0501  # NPY_ARRAY_CARRAY: in C order, aligned and writeable.
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")

for _class in (tuple, np.ndarray, np.void):  # By name, as cached code cannot hold an address.
    binding.add_symbol(f"muav_mec_{_class.__name__}", id(_class))


class Arguments(types.Tuple):
    """The Numba type of a kernel's arguments. Any that do not match it raise TypeError."""

    def __new__(cls, *_: Any) -> "Arguments":
        return object.__new__(cls)  # Numba's would give a plain `Tuple`.


class _Reader:
    """Emits the code that reads one object, or jumps to `refusal`."""

    def __init__(self, unboxing: Any) -> None:
        self._unboxing, self._builder, self._python = unboxing, unboxing.builder, unboxing.pyapi
        self.refusal = self._builder.append_basic_block()

    def value(self, kind: Any, source: Any) -> Any:
        if isinstance(kind, types.Array):
            return self._array(kind, source)
        if isinstance(kind, types.BaseTuple):
            return self._tuple(kind, source)
        if isinstance(kind, types.Record):
            self._require_class(source, np.void)
            record = self._fields(source, _VOID_SCALAR)
            self._require(record["size"], kind.size)
            return self._builder.bitcast(record["obval"], self._unboxing.context.get_value_type(kind))
        number = self._unboxing.unbox(kind, source)
        self._require(number.is_error, 0)
        return number.value

    def _tuple(self, kind: Any, source: Any) -> Any:
        self._require_class(source, tuple)
        self._require(self._python.tuple_size(source), len(kind))
        items = [self.value(each, self._python.tuple_getitem(source, at)) for at, each in enumerate(kind)]
        return self._unboxing.context.make_tuple(self._builder, kind, items)

    def _array(self, kind: Any, source: Any) -> Any:
        builder, context, dtype = self._builder, self._unboxing.context, as_dtype(kind.dtype)
        self._require_class(source, np.ndarray)
        given = self._fields(source, _ARRAY)
        given |= self._fields(given["descr"], _DTYPE)
        self._require(given["nd"], kind.ndim)
        self._require(given["type_num"], dtype.num)
        self._require(given["byteorder"], _SWAPPED, "!=")
        self._require(builder.and_(given["flags"], _INT(_BEHAVED)), _BEHAVED)
        if dtype.fields:  # All records share a number, and NumPy 2 has moved the size within the dtype.
            size = self._python.object_getattr_string(source, "itemsize")
            size_bytes = self._python.long_as_longlong(size)
            self._python.decref(size)
            self._require(size_bytes, dtype.itemsize)
        shape, strides = (
            [builder.load(builder.gep(given[name], [_INT(axis)])) for axis in range(kind.ndim)]
            for name in ("dimensions", "strides")
        )
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(given["data"], array.data.type)
        return populate_array(array, data, shape, strides, dtype.itemsize, meminfo=None)._getvalue()

    def _fields(self, source: Any, layout: dict[str, Any]) -> dict[str, Any]:
        struct = ir.LiteralStructType([ir.ArrayType(_BYTE, object.__basicsize__), *layout.values()])
        start = self._builder.bitcast(source, struct.as_pointer())
        return {
            name: self._builder.load(cgutils.gep_inbounds(self._builder, start, 0, at))
            for at, name in enumerate(layout, 1)
        }

    def _require_class(self, source: Any, expected: type) -> None:
        signature = ir.FunctionType(_INT, [_POINTER, _POINTER])
        is_subtype = cgutils.get_or_insert_function(self._builder.module, signature, "PyType_IsSubtype")
        classes = self._python.get_type(source), self._python.get_c_object(f"muav_mec_{expected.__name__}")
        self._require(self._builder.call(is_subtype, classes), 0, "!=")

    def _require(self, value: Any, number: int, relation: str = "==") -> None:
        onward = self._builder.append_basic_block()
        self._builder.cbranch(
            self._builder.icmp_signed(relation, value, value.type(number)), onward, self.refusal
        )
        self._builder.position_at_end(onward)


def _unbox(kind: Arguments, source: Any, unboxing: Any) -> Any:
    reader, builder = _Reader(unboxing), unboxing.builder
    value = reader.value(kind, source)
    with builder.goto_block(reader.refusal):  # Nothing has been acquired, so it can return at once.
        unboxing.pyapi.err_set_string("PyExc_TypeError", "the arguments differ from the kernel's annotations")
        builder.ret(unboxing.pyapi.get_null_object())
    return NativeValue(value)


register_model(Arguments)(models.TupleModel)
unbox(Arguments)(_unbox)
