"""A real Ollama with a home of its own, which serves one GGUF file as `tiny`."""

import os
import shutil
import socket
import subprocess

from tests.support.temporal import wait_until

OLLAMA = shutil.which("ollama")
TEMPLATE = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"


class Ollama:
    def __init__(self, folder, gguf):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "OLLAMA_HOST": self.address,
            "OLLAMA_NO_CLOUD": "1",
        }
        log, recipe = folder / "ollama.log", folder / "Modelfile"
        with log.open("w") as file:
            self._process = subprocess.Popen([OLLAMA, "serve"], env=environment, stdout=file, stderr=file)
        try:
            wait_until(lambda: "Listening on" in log.read_text() or self._process.poll() is not None)
            recipe.write_text(f'FROM "{gguf}"\nTEMPLATE """{TEMPLATE}"""\nPARAMETER num_thread 1\n')
            subprocess.run([OLLAMA, "create", "tiny", "-f", recipe], env=environment, capture_output=True, check=True)
        except BaseException:
            self.close()
            raise

    def close(self):
        self._process.terminate()  # It then ends the process that runs the model.
        self._process.wait()
