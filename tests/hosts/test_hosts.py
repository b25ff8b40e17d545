"""Runs one DJL program in a shaded jar, in Spring Boot, on the module path and in Tomcat.

./run test-hosts runs this, with the folder of Tenon's jars as TENON_JARS.
"""

import os
import shutil
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

TRAINED = "Tenon gave 0.5"
NOT_THE_APPS = ("spring", "micrometer", "tomcat")


class HostsTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        shutil.copytree(Path(__file__).parent, cls.folder, dirs_exist_ok=True)
        # It borrows the user's downloads, but keeps Tenon out of the user's repository.
        repository = cls.folder / "repository"
        repository.mkdir()
        for group in Path.home().glob(".m2/repository/*"):
            if group.name != "dev":
                (repository / group.name).symlink_to(group)
        for name in ("tenon-core", "tenon-djl"):
            home = repository / "dev/tenon" / name / "0"
            home.mkdir(parents=True)
            shutil.copy(Path(os.environ["TENON_JARS"], f"{name}.jar"), home / f"{name}-0.jar")
            (home / f"{name}-0.pom").write_text(
                "<project><modelVersion>4.0.0</modelVersion><groupId>dev.tenon</groupId>"
                f"<artifactId>{name}</artifactId><version>0</version></project>"
            )
        cls.call("mvn", "--batch-mode", f"-Dmaven.repo.local={repository}", "package")
        cls.jars = sorted(cls.folder.glob("target/dependency/*.jar"))
        cls.app_jars = [jar for jar in cls.jars if not jar.name.startswith(NOT_THE_APPS)]

    @classmethod
    def call(cls, *command):
        result = subprocess.run(
            command,
            cwd=cls.folder,
            env=os.environ | {"OPT_OUT_TRACKING": "true", "DJL_OFFLINE": "true"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise AssertionError(f"{command}\n{result.stdout[-6000:]}")
        return result.stdout

    def test_a_shaded_jar_that_merges_services_and_moves_tenon(self):
        self.assertIn(TRAINED, self.call("java", "-cp", "target/merged.jar", "example.Work"))

    def test_registering_mends_a_shaded_jar_that_lost_tenons_service(self):
        with zipfile.ZipFile(self.folder / "target/unmerged.jar") as jar:
            self.assertNotIn(b"tenon", jar.read("META-INF/services/ai.djl.engine.EngineProvider"))
        output = self.call("java", "-cp", "target/unmerged.jar", "example.Work", "register")
        self.assertIn(TRAINED, output)

    def test_spring_boot(self):
        self.assertIn(TRAINED, self.call("java", "-jar", "target/app-1-boot.jar"))
        self.assertIn(TRAINED, self.call("java", "-jar", "target/app-1-boot.jar", "elsewhere"))

    def test_the_module_path(self):
        modules = os.pathsep.join(map(str, ["target/app-1.jar", *self.app_jars]))
        output = self.call(
            "java", "-p", modules, "--add-modules", "ALL-MODULE-PATH", "-m", "app/example.Work"
        )
        self.assertIn(TRAINED, output)

    def test_redeploying_in_tomcat_leaves_nothing(self):
        self.check_redeploying("whole", ("tomcat",))

    def test_redeploying_in_a_tomcat_that_has_jna_leaves_nothing(self):
        self.check_redeploying("lean", ("tomcat", "jna-"))

    def check_redeploying(self, webapp, servers_jars):
        shared = [jar for jar in self.jars if jar.name.startswith(servers_jars)]
        library = self.folder / webapp / "WEB-INF/lib"
        library.mkdir(parents=True)
        for jar in {*self.app_jars, self.folder / "target/app-1.jar"} - {*shared}:
            shutil.copy(jar, library)
        server = self.folder / "server/example"
        server.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.folder / "target/classes/example/Redeploy.class", server)
        classpath = os.pathsep.join(map(str, [server.parent, *shared]))
        output = self.call("java", "-cp", classpath, "example.Redeploy", webapp)
        self.assertEqual(output.count(TRAINED), 4, output)
        self.assertIn("0 loaders and 0 cleaners are left", output)


if __name__ == "__main__":
    unittest.main()
