"""`column IN (...)` with the numbers as one parameter, so that a statement is prepared once for any number of them."""

from typing import Any

from sqlalchemy import ColumnElement, Text, TypeDecorator, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _Numbers(TypeDecorator[list[int]]):
    impl, cache_ok = Text, True

    def process_bind_param(self, value: list[int] | None, dialect: Any) -> str:
        listed = str(value)
        return listed if dialect.name == "sqlite" else f"{{{listed[1:-1]}}}"


class Among(FunctionElement[bool]):
    inherit_cache = True

    def __init__(self, column: ColumnElement[int], parameter: str) -> None:
        super().__init__(column, bindparam(parameter, type_=_Numbers()))


@compiles(Among)
def _compile(among: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, numbers = (compiler.process(clause, **options) for clause in among.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({numbers}))"
    return f"{column} = ANY(CAST({numbers} AS bigint[]))"
