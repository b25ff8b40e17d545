"""Picks the declarations out of tenon.h, relying on the few forms that it is written in."""

import re
from dataclasses import dataclass
from pathlib import Path

INCLUDE_FOLDER = Path(__file__).resolve().parents[2] / "include"

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
FUNCTION = re.compile(r"^(TN_API|static inline) ([\w\s*]+?)\s*(\w+)\(([^)]*)\)", re.MULTILINE)
DECLARATOR = re.compile(r"(.+?) ?\b(\w+)((?:\[\w*\])*)")
FUNCTION_POINTER = re.compile(r"(.+?) ?\(\*(\w+)\)\(([^)]*)\)")
STRUCT = re.compile(r"typedef struct (\w+) \{(.*?)\} \1;", re.DOTALL)
MEMBER = re.compile(
    r"\s*(?:union \{(?P<members>.*?)\} (?P<union>\w+)|(?P<plain>[^;]+));", re.DOTALL
)


def squeeze(text: str) -> str:
    return " ".join(text.split())


def name_and_type(declaration: str) -> tuple[str, str]:
    """Splits "int64_t shape[4]" into "shape" and "int64_t[4]"."""
    if pointer := FUNCTION_POINTER.fullmatch(squeeze(declaration)):
        return pointer[2], f"{pointer[1]} (*)({types_of(pointer[3])})"
    match = DECLARATOR.fullmatch(squeeze(declaration))
    if not match:
        raise ValueError(f"cannot read the declaration {declaration!r}")
    return match[2], match[1] + match[3]


def types_of(parameters: str) -> str:
    if parameters == "void":
        return parameters
    return ", ".join(name_and_type(each)[1] for each in parameters.split(","))


def fields_of(body: str, prefix: str = "") -> dict[str, str]:
    fields: dict[str, str] = {}
    for member in MEMBER.finditer(body):
        if member["union"]:
            fields |= fields_of(member["members"], f"{prefix}{member['union']}.")
        else:
            name, field_type = name_and_type(member["plain"])
            fields[prefix + name] = field_type
    return fields


@dataclass(frozen=True)
class Function:
    name: str
    prototype: str  # without parameter names, which are free to change
    exported: bool
    documented: bool


class Header:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = COMMENT.sub("", text).replace("\\\n", "")

    @staticmethod
    def public() -> "Header":
        return Header((INCLUDE_FOLDER / "tenon" / "tenon.h").read_text(encoding="utf-8"))

    def functions(self) -> list[Function]:
        documented_at = {
            comment.end() + 1
            for comment in COMMENT.finditer(self.text)
            if comment[0].startswith("/**") and re.search(r"\w", comment[0])
        }
        functions = []
        for match in FUNCTION.finditer(self.text):
            linkage, result, name, parameters = match.groups()
            prototype = f"{squeeze(result)} {name}({types_of(parameters)})"
            documented = match.start() in documented_at
            functions.append(Function(name, prototype, linkage == "TN_API", documented))
        return functions

    def typedefs(self) -> dict[str, str]:
        return dict(map(name_and_type, re.findall(r"^typedef ([^{;]+);", self.code, re.MULTILINE)))

    def structs(self) -> dict[str, dict[str, str]]:
        return {name: fields_of(body) for name, body in STRUCT.findall(self.code)}

    def macros(self) -> dict[str, str]:
        """The macros that take arguments."""
        found = re.findall(r"^#define (TN_\w+)(\(.*)", self.code, re.MULTILINE)
        return {name: squeeze(body) for name, body in found}

    def constants(self) -> list[str]:
        """Every other TN_ name, in order, less the two that only steer linking."""
        others = {"TN_API", "TN_BUILDING_LIBRARY", *self.macros()}
        names = dict.fromkeys(re.findall(r"\bTN_\w+", self.code))
        return [name for name in names if name not in others]
