"""Records: C structures that pass to a kernel as one pointer and can live in shared memory."""

import ctypes
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, cast

import numba
import numpy as np
from numba.extending import typeof_impl
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def scalar(kind: type) -> Any:
    """Declare a field narrower than 64 bits."""
    return kind, ()


def array(kind: type, *shape: int) -> Any:
    """Declare a field that is an array of numbers, or a row of records."""
    return kind, shape


def _numpy_view(name: str, dtype: Any, shape: tuple[int, ...]) -> property:
    return property(lambda record: np.frombuffer(getattr(record, name), dtype).reshape(shape))


if TYPE_CHECKING:
    _StructureType = type
else:
    _StructureType = type(ctypes.Structure)


class _RecordType(_StructureType):
    """A metaclass that gives the annotated fields the same layout in ctypes, for Python, and in numba."""

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> Any:
        if ctypes.Structure not in bases:
            c_fields, numpy_fields = [], []
            # From Python 3.14 on, a class's body has no annotations until a class has been made of it.
            for field, annotation in type(name, (), body).__annotations__.items():
                kind, shape = body.pop(field, (annotation, ()))
                nested = issubclass(kind, Record)
                dtype = kind.dtype if nested else np.dtype(kind)
                numpy_fields.append((field, dtype, shape))
                c_type = kind if nested else np.ctypeslib.as_ctypes_type(dtype)
                if shape and not nested:
                    body[field] = _numpy_view(f"_{field}", dtype, shape)
                    field = f"_{field}"
                c_fields.append((field, c_type * int(np.prod(shape)) if shape else c_type))
            body |= {"_fields_": c_fields, "dtype": np.dtype(numpy_fields, align=True)}
            body["_numba_type_"] = numba.from_dtype(body["dtype"])
        return super().__new__(cls, name, bases, body)


class Record(ctypes.Structure, metaclass=_RecordType):  # type: ignore[metaclass]
    """Fields are declared by annotation, and start as zeros. `int` and `float` are 64 bits wide."""

    dtype: ClassVar[np.dtype[Any]]

    @property
    def data(self) -> Self:
        """Return the record itself, since numba looks for a record's memory in this attribute."""
        return self

    @classmethod
    def over(cls, buffer: Any) -> Self:
        """Return a record that uses the start of a writable buffer as its memory, without copying it."""
        return cast(Any, cls).from_buffer(buffer)

    def clone(self) -> Self:
        return self.over(bytearray(self))


typeof_impl.register(Record, lambda record, _: record._numba_type_)
