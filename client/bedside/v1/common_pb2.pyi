from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Sex(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SEX_UNSPECIFIED: _ClassVar[Sex]
    SEX_FEMALE: _ClassVar[Sex]
    SEX_MALE: _ClassVar[Sex]
SEX_UNSPECIFIED: Sex
SEX_FEMALE: Sex
SEX_MALE: Sex

class Age(_message.Message):
    __slots__ = ("years", "months", "days", "text")
    YEARS_FIELD_NUMBER: _ClassVar[int]
    MONTHS_FIELD_NUMBER: _ClassVar[int]
    DAYS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    years: float
    months: float
    days: float
    text: str
    def __init__(self, years: _Optional[float] = ..., months: _Optional[float] = ..., days: _Optional[float] = ..., text: _Optional[str] = ...) -> None: ...

class Subject(_message.Message):
    __slots__ = ("patient_id", "user_id")
    PATIENT_ID_FIELD_NUMBER: _ClassVar[int]
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    patient_id: str
    user_id: str
    def __init__(self, patient_id: _Optional[str] = ..., user_id: _Optional[str] = ...) -> None: ...

class ModelRef(_message.Message):
    __slots__ = ("name", "digest", "synthetic", "edge")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SYNTHETIC_FIELD_NUMBER: _ClassVar[int]
    EDGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    digest: str
    synthetic: bool
    edge: bool
    def __init__(self, name: _Optional[str] = ..., digest: _Optional[str] = ..., synthetic: bool = ..., edge: bool = ...) -> None: ...

class InputReport(_message.Message):
    __slots__ = ("notes",)
    NOTES_FIELD_NUMBER: _ClassVar[int]
    notes: _containers.RepeatedCompositeFieldContainer[InputNote]
    def __init__(self, notes: _Optional[_Iterable[_Union[InputNote, _Mapping]]] = ...) -> None: ...

class InputNote(_message.Message):
    __slots__ = ("kind", "field", "detail", "count", "codes")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[InputNote.Kind]
        KIND_NOT_UNDERSTOOD: _ClassVar[InputNote.Kind]
        KIND_IGNORED: _ClassVar[InputNote.Kind]
        KIND_MAPPED: _ClassVar[InputNote.Kind]
        KIND_CUT: _ClassVar[InputNote.Kind]
        KIND_INCOMPLETE: _ClassVar[InputNote.Kind]
    KIND_UNSPECIFIED: InputNote.Kind
    KIND_NOT_UNDERSTOOD: InputNote.Kind
    KIND_IGNORED: InputNote.Kind
    KIND_MAPPED: InputNote.Kind
    KIND_CUT: InputNote.Kind
    KIND_INCOMPLETE: InputNote.Kind
    KIND_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    kind: InputNote.Kind
    field: str
    detail: str
    count: int
    codes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[_Union[InputNote.Kind, str]] = ..., field: _Optional[str] = ..., detail: _Optional[str] = ..., count: _Optional[int] = ..., codes: _Optional[_Iterable[str]] = ...) -> None: ...

class Abstention(_message.Message):
    __slots__ = ("reason", "message")
    class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        REASON_UNSPECIFIED: _ClassVar[Abstention.Reason]
        REASON_NOT_MEDICAL: _ClassVar[Abstention.Reason]
        REASON_UNSUPPORTED_LANGUAGE: _ClassVar[Abstention.Reason]
        REASON_INVALID_INPUT: _ClassVar[Abstention.Reason]
        REASON_OUTSIDE_POPULATION: _ClassVar[Abstention.Reason]
        REASON_UNKNOWN_CODES: _ClassVar[Abstention.Reason]
        REASON_INSUFFICIENT_DATA: _ClassVar[Abstention.Reason]
        REASON_NO_MODEL: _ClassVar[Abstention.Reason]
        REASON_MODEL_FAILED: _ClassVar[Abstention.Reason]
    REASON_UNSPECIFIED: Abstention.Reason
    REASON_NOT_MEDICAL: Abstention.Reason
    REASON_UNSUPPORTED_LANGUAGE: Abstention.Reason
    REASON_INVALID_INPUT: Abstention.Reason
    REASON_OUTSIDE_POPULATION: Abstention.Reason
    REASON_UNKNOWN_CODES: Abstention.Reason
    REASON_INSUFFICIENT_DATA: Abstention.Reason
    REASON_NO_MODEL: Abstention.Reason
    REASON_MODEL_FAILED: Abstention.Reason
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: Abstention.Reason
    message: str
    def __init__(self, reason: _Optional[_Union[Abstention.Reason, str]] = ..., message: _Optional[str] = ...) -> None: ...

class Span(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: int
    end: int
    def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "reason", "message", "field", "retry_after_ms")
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    RETRY_AFTER_MS_FIELD_NUMBER: _ClassVar[int]
    code: int
    reason: str
    message: str
    field: str
    retry_after_ms: int
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., field: _Optional[str] = ..., retry_after_ms: _Optional[int] = ...) -> None: ...
