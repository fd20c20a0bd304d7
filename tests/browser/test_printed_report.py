"""The report as Chromium prints it to PDF."""

import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.support.app import AppDriver
from tests.support.downloads import download_file

pytestmark = pytest.mark.skipif(not shutil.which("pdftoppm"), reason="Poppler is not installed.")

MARGIN_FRACTION = 16 / 297
LONG_NAMES_CSV = "x,y\n" + "".join(f"{row},Subspecies_number_{row // 10:02}\n" for row in range(120))


def measure_font_sizes(pdf):
    """Return the size in points of each font in `pdf`."""
    xml = subprocess.check_output(
        ["pdftohtml", "-xml", "-stdout", "-i", "-zoom", "3", "-noroundcoord", "-", "-"], input=pdf
    )
    return [float(font.get("size")) / 3 for font in ElementTree.fromstring(xml).iter("fontspec")]


def measure_blank_fractions(pdf, output_directory):
    """Return for each page the fraction of the area inside the margins that is below its last content."""
    subprocess.run(["pdftoppm", "-gray", "-r", "30", "-", output_directory / "page"], input=pdf, check=True)
    fractions = []
    for path in sorted(output_directory.glob("page-*.pgm")):
        pixels = np.asarray(Image.open(path))
        bottom = np.flatnonzero((pixels < 250).any(axis=1))[-1] / len(pixels)
        fractions.append((1 - MARGIN_FRACTION - bottom) / (1 - 2 * MARGIN_FRACTION))
    return fractions


@pytest.mark.parametrize(
    "query",
    [
        "data=titanic&lang=en",
        "data=titanic&lang=zh",
        "data=titanic&left_to_right=1",
        "data=loan&lang=en",
        "data=loan&lang=zh",
        "data=iris&edits=none*0*5.5*&lang=en",
        "data=iris&edits=none*0*5.5*&lang=zh",
        "data=mpg",
        "data=cancer",
        "data=upload&features=0",
    ],
)
def test_printed_text_is_at_least_8_pt_and_pages_are_filled(browser, tmp_path, query):
    driver = AppDriver("/data").upload(LONG_NAMES_CSV) if "upload" in query else AppDriver("/data")
    html = download_file(driver.navigate(f"/predict?use=report&folds=2&{query}"), "report.html").decode()
    with browser.new_page() as page:
        page.set_content(html)
        pdf = page.pdf(prefer_css_page_size=True, path=tmp_path / "report.pdf")
    assert min(measure_font_sizes(pdf)) >= 8
    assert max(measure_blank_fractions(pdf, tmp_path)[:-1]) < 1 / 3
