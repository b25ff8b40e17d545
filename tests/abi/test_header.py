"""tenon.h is documented, and the reader of it misses nothing."""

import re
import unittest

from header import Function, Header

EXAMPLE = """\
/** Documented. */
TN_API const char* tn_first(void);
TN_API int32_t tn_second(const int64_t* shape,
                         uint32_t flags);
/* Not a doc comment. */
static inline int32_t tn_third(double value) { return TN_B; }
enum { TN_A = 0, /* not TN_IN_A_COMMENT */ TN_B };
#define TN_C (-1)
#define TN_PLUS(x) \\
  ((x) + 1)
typedef uint64_t tn_handle;
typedef int32_t (*tn_callback)(void* context, int64_t count);
typedef struct tn_pair {
  int64_t shape[TN_B]; /* a comment; with a semicolon */
  union {
    double real;
    const char* text;
  } value;
} tn_pair;
"""


class PublicHeaderTest(unittest.TestCase):
    def test_every_function_has_a_doc_comment(self) -> None:
        functions = Header.public().functions()
        self.assertEqual([function.name for function in functions if not function.documented], [])

    def test_every_name_is_in_a_form_that_the_reader_knows(self) -> None:
        header = Header.public()
        known = {*(each.name for each in header.functions()), *header.typedefs(), *header.structs()}
        self.assertEqual(set(re.findall(r"\btn_\w+", header.code)), known)


class ReaderTest(unittest.TestCase):
    header = Header(EXAMPLE)

    def test_functions(self) -> None:
        expected = [
            Function("tn_first", "const char* tn_first(void)", True, True),
            Function("tn_second", "int32_t tn_second(const int64_t*, uint32_t)", True, False),
            Function("tn_third", "int32_t tn_third(double)", False, False),
        ]
        self.assertEqual(self.header.functions(), expected)

    def test_constants_and_macros(self) -> None:
        self.assertCountEqual(self.header.constants(), ["TN_A", "TN_B", "TN_C"])
        self.assertEqual(self.header.macros(), {"TN_PLUS": "(x) ((x) + 1)"})

    def test_types(self) -> None:
        fields = {"shape": "int64_t[TN_B]", "value.real": "double", "value.text": "const char*"}
        typedefs = {"tn_handle": "uint64_t", "tn_callback": "int32_t (*)(void*, int64_t)"}
        self.assertEqual(self.header.typedefs(), typedefs)
        self.assertEqual(self.header.structs(), {"tn_pair": fields})


if __name__ == "__main__":
    unittest.main()
