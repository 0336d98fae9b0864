"""Serve a tiny real model on loopback, to try sandtable's providers with no key and no bill.

    python scripts/llama.py             install what is missing, then serve until Ctrl-C
    python scripts/llama.py --install   only install

It needs micromamba, and keeps about 1.1 GB in $SANDTABLE_TOOLS, or else ~/.cache/sandtable-tests.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = Path(os.environ.get("SANDTABLE_TOOLS") or Path.home() / ".cache" / "sandtable-tests")
SERVER = TOOLS / "llama" / "bin" / "llama-server"
WEIGHTS = TOOLS / "smollm2-135m-instruct.gguf"
FILES = Path(__file__).with_name("llama_files")


def is_installed():
    return SERVER.exists() and WEIGHTS.exists()


def install():
    TOOLS.mkdir(parents=True, exist_ok=True)
    if not SERVER.exists():
        if not shutil.which("micromamba"):
            sys.exit("llama.cpp is installed with micromamba, which is not on PATH. Install that first.")
        channel = ["--override-channels", "--channel", "conda-forge"]
        run("micromamba", "create", "--yes", "--quiet", "--prefix", SERVER.parents[1], *channel, "llama.cpp=*=cpu*")
    if not WEIGHTS.exists():
        # The converter's libraries are needed once, and the weights appear only when they are whole.
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            python = Path(scratch, "bin", "python")
            weights = Path(scratch, WEIGHTS.name)
            run(sys.executable, "-m", "venv", scratch)
            run(python, "-m", "pip", "install", "--quiet", "gguf", "huggingface_hub", "ml_dtypes", "safetensors")
            run(python, FILES / "convert.py", "HuggingFaceTB/SmolLM2-135M-Instruct", weights)
            weights.replace(WEIGHTS)


def run(*command):
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")


def server_command(port):
    settings = {
        "--model": WEIGHTS,
        "--alias": "smol",
        "--chat-template-file": FILES / "chat.jinja",
        "--host": "127.0.0.1",
        "--port": port,
        "--ctx-size": 8192,
        "--parallel": 1,
        "--threads": 1,  # more only spin when the machine is busy
        "--temp": 0,
        "--n-predict": 60,  # it rambles; a limit in the request wins over this one
    }
    command = [str(SERVER), "--jinja", "--offline", "--no-webui"]
    for flag, value in settings.items():
        command += [flag, str(value)]
    return command


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--install", action="store_true", help="install, and do not serve")
    parser.add_argument("--port", type=int, default=8080)
    arguments = parser.parse_args()
    install()
    if not arguments.install:
        flags = f"--agent openai:smol --openai-base-url http://127.0.0.1:{arguments.port}/v1 --user scripted"
        print(f"Try: sandtable run examples/freight {flags} -t book-at-posted-rate --max-tool-rounds 2", flush=True)
        os.execv(SERVER, server_command(arguments.port))


if __name__ == "__main__":
    main()
