"""Installs the Jupyter kernel "Java (Tenon)": JJava, with Tenon, DJL and the sample digits.

Run it with the Python that Jupyter uses. In a checkout it builds Tenon first; in the unpacked
notebook archive it takes the jars that lie beside it.
"""

import argparse
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
JJAVA = "jjava==1.0a8"

# Compiling this takes a JDK, as the kernel does, and running it takes fonts, as the pictures do.
JAVA_TRIAL = """
class Trial {
  public static void main(String[] arguments) {
    new java.awt.image.BufferedImage(9, 9, 1).createGraphics().drawString("1", 0, 9);
  }
}
"""
JAVA_PACKAGES = ["default-jdk", "fontconfig", "fonts-dejavu-core"]


def run(*command: str) -> None:
    print("running:", *command, flush=True)
    subprocess.run(command, check=True)


def java_works() -> bool:
    if not shutil.which("java"):
        return False
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "Trial.java")
        source.write_text(JAVA_TRIAL)
        trial = ["java", "-Djava.awt.headless=true", str(source)]
        return subprocess.run(trial, capture_output=True, check=False).returncode == 0


def install_java() -> None:
    if java_works():
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        # One dead source fails the update, yet the others may be all that we need.
        subprocess.run(["apt-get", "-qq", "update"], check=False)
        run("apt-get", "-qq", "install", "--no-install-recommends", *JAVA_PACKAGES)
    if not java_works():
        sys.exit(
            "The java on the PATH must be a JDK, 11 or later, with fonts. "
            f"On Debian and Ubuntu, install: {' '.join(JAVA_PACKAGES)}"
        )


def install_jjava() -> list[Path]:
    """Gives the jars of its launcher and of its kernel."""
    try:
        importlib.metadata.version("jjava")
    except importlib.metadata.PackageNotFoundError:
        run(sys.executable, "-m", "pip", "install", "--quiet", JJAVA)
        importlib.invalidate_caches()
    files = {file.name: file for file in importlib.metadata.files("jjava") or []}
    return [Path(files[name].locate()) for name in ("jjava-launcher.jar", "jjava.jar")]


def tenon_files() -> tuple[list[Path], Path]:
    """Gives the jars of Tenon and of what it needs, and the folder of the digits."""
    if any(HERE.glob("jars/tenon-core*.jar")):
        return sorted(HERE.glob("jars/*.jar")), HERE / "digits"
    checkout = HERE.parent.parent
    if not (checkout / "run").is_file():
        sys.exit(f"{HERE} is neither in a checkout of Tenon nor the unpacked notebook archive.")
    print("building Tenon, which takes some minutes the first time", flush=True)
    command = ["bash", str(checkout / "run"), "picture-classpath"]
    built = subprocess.check_output(command, text=True)
    return [Path(jar) for jar in built.strip().split(":")], checkout / "samples/data"


def kernels_folder() -> Path:
    try:
        from jupyter_core.paths import jupyter_data_dir  # type: ignore[import-not-found]
    except ImportError:
        sys.exit(f"{sys.executable} has no Jupyter: install jupyterlab with its pip first.")
    return Path(jupyter_data_dir(), "kernels")


def kernel_spec(home: Path, jjava: list[Path], jars: list[Path]) -> dict[str, object]:
    argv = ["java", "-jar", *(str(home / jar.name) for jar in jjava), "{connection_file}"]
    if os.name == "posix":
        argv = [sys.executable, str(home / "ipc_relay.py"), *argv]
    return {
        "argv": argv,
        "display_name": "Java (Tenon)",
        "language": "java",
        "interrupt_mode": "message",
        "env": {
            "JJAVA_CLASSPATH": os.pathsep.join(str(home / "jars" / jar.name) for jar in jars),
            "DIGITS_FOLDER": str(home / "digits"),
            # Without this, DJL contacts a cloud metadata address as it starts.
            "OPT_OUT_TRACKING": "true",
        },
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    home = kernels_folder() / "tenon"
    install_java()
    jjava = install_jjava()
    jars, digits = tenon_files()

    # Copies, so that the kernel outlives the checkout and is not disturbed by a new build.
    shutil.rmtree(home, ignore_errors=True)
    for folder, files in (
        (home, [*jjava, HERE / "ipc_relay.py"]),
        (home / "jars", jars),
        (home / "digits", list(digits.glob("*-ubyte.gz"))),
    ):
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, folder)
    (home / "kernel.json").write_text(json.dumps(kernel_spec(home, jjava, jars), indent=2))
    print(f'Installed the kernel "Java (Tenon)" in {home}')


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"The kernel was not installed: {error}")
