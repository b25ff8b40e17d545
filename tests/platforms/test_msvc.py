"""The import library for MSVC, with LLVM's linker in place of Microsoft's, and under Wine."""

from packaged import ROOT, PackageTest, declared_functions


class ImportLibraryTest(PackageTest):
    platform = "windows-amd64"

    def test_it_has_every_function(self) -> None:
        symbols = self.call("llvm-nm", "-j", self.prefix / "lib/tenon.lib").split()
        imported = [name.removeprefix("__imp_") for name in symbols if name.startswith("__imp_tn_")]
        self.assertCountEqual(imported, declared_functions())

    def test_a_program_with_the_abi_of_msvc_links_and_computes(self) -> None:
        self.call(
            *("clang-16", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-O1", "-c"),
            *(f"-I{self.prefix}/include", ROOT / "tests/platforms/msvc_caller.c", "-o", "main.obj"),
        )
        program = self.prefix / "bin/caller.exe"
        self.call(
            *("lld-link", "/nodefaultlib", "/entry:main", "/subsystem:console"),
            *(f"/out:{program}", "main.obj", self.prefix / "lib/tenon.lib"),
        )
        done = self.attempt(ROOT / "tests/windows/wine.sh", program, TENON_THREADS="1")
        self.assertEqual(done.returncode, 6 * 7, done.stdout)
