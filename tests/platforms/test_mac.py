"""What can be read from the macOS package without a Mac. None of this shows that it runs."""

import hashlib
import re
import struct

from packaged import PackageTest, declared_functions

SIGNATURE_MAGIC = 0xFADE0CC0
DIRECTORY_MAGIC = 0xFADE0C02
SHA_256 = 2
FILES = ("lib/libtenon.dylib", "bin/tenon")


class MacTest(PackageTest):
    platform = "mac-aarch64"

    def read(self, file: str, option: str) -> str:
        return self.call("llvm-objdump", "--macho", option, self.prefix / file)

    def libraries_of(self, file: str) -> set[str]:
        return set(re.findall(r"^\t(\S+)", self.read(file, "--dylibs-used"), re.MULTILINE))

    def test_it_needs_only_the_system_library(self) -> None:
        for file in FILES:
            self.assertEqual(
                self.libraries_of(file), {"@rpath/libtenon.dylib", "/usr/lib/libSystem.B.dylib"}
            )
        # A symbol that names no library would be looked for only as the library loads.
        imports = self.call("llvm-nm", "-m", "-u", self.prefix / FILES[0]).splitlines()
        self.assertTrue(imports)
        self.assertEqual([line for line in imports if "(from libSystem)" not in line], [])

    def test_the_program_finds_the_library_beside_it(self) -> None:
        self.assertEqual(self.read(FILES[1], "--rpaths").split()[1:], ["@loader_path/../lib"])

    def test_it_exports_the_header_and_no_more(self) -> None:
        exports = re.findall(r"^0x\w+ +_(\S+)", self.read(FILES[0], "--exports-trie"), re.MULTILINE)
        # zig's linker gives every library these two.
        self.assertCountEqual(exports, [*declared_functions(), "_mh_dylib_header", "__dso_handle"])
        # Its operator new and delete are its own.
        self.assertNotRegex(self.read(FILES[0], "--weak-bind"), "__Z(n[wa]|d[la])")

    def test_it_is_for_apple_silicon_from_macos_13_3_on(self) -> None:
        for file in FILES:
            headers = self.read(file, "--private-headers")
            self.assertIn("ARM64", headers)
            self.assertRegex(headers, r"platform macos\s+sdk \S+\s+minos 13\.3\s")

    def test_the_signature_covers_every_page(self) -> None:
        """Apple silicon kills a process that maps a page whose hash is not in the signature."""
        for file in FILES:
            headers = self.read(file, "--private-headers")
            (start,) = map(int, re.findall(r"LC_CODE_SIGNATURE\s+\S+ \d+\s+dataoff (\d+)", headers))
            content = (self.prefix / file).read_bytes()
            magic, _, _, _, offset = struct.unpack_from(">5I", content, start)
            self.assertEqual(magic, SIGNATURE_MAGIC)
            directory = content[start + offset :]
            magic, _, _, _, hashes, _, _, pages, limit, size, kind, _, page_bits = (
                struct.unpack_from(">9I4B", directory)
            )
            self.assertEqual((magic, kind, limit), (DIRECTORY_MAGIC, SHA_256, start))
            page = 1 << page_bits
            expected = b"".join(
                hashlib.sha256(content[at : min(at + page, limit)]).digest()
                for at in range(0, limit, page)
            )
            self.assertTrue(directory[hashes : hashes + pages * size] == expected, file)
