"""The committed SVG files match the output of tools/draw_pictures.py and have text alternatives."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
SVG_PATHS = sorted((ROOT / "lessons" / "pictures").glob("*.svg"))
SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def test_committed_svg_files_match_generator_output(tmp_path):
    script = ROOT / "tools" / "draw_pictures.py"
    subprocess.run([sys.executable, script, "drawn"], cwd=tmp_path, check=True)

    generated_files = {path.name: path.read_bytes() for path in (tmp_path / "drawn").iterdir()}
    assert generated_files == {path.name: path.read_bytes() for path in SVG_PATHS}


@pytest.mark.parametrize("path", SVG_PATHS, ids=lambda path: path.stem)
def test_svg_is_accessible_self_contained_and_legible(path):
    svg_root = ElementTree.parse(path).getroot()

    assert svg_root.get("role") == "img"
    assert svg_root.findtext(f"{SVG_NAMESPACE}title")
    assert svg_root.findtext(f"{SVG_NAMESPACE}desc")
    assert {element.tag.removeprefix(SVG_NAMESPACE) for element in svg_root.iter()} <= {
        "svg",
        "title",
        "desc",
        "style",
        "rect",
        "path",
        "text",
    }
    style_sheet = svg_root.findtext(f"{SVG_NAMESPACE}style")
    assert (
        style_sheet.startswith("@media (prefers-color-scheme: dark)") and "url" not in style_sheet
    )
    assert int(svg_root.get("width")) <= 560
    assert min(int(text.get("font-size")) for text in svg_root.iter(f"{SVG_NAMESPACE}text")) >= 14
