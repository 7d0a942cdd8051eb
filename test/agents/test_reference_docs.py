import runpy
from pathlib import Path

pages = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "write_reference.py"))["pages"]


def test_the_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `./run exec python scripts/write_reference.py`"
