import pytest
from playwright.sync_api import expect

UNDERLINED = "[...(CSS.highlights.get('dt-term') ?? [])]"


@pytest.mark.parametrize(
    ("url", "word", "definition"),
    [
        ("/predict?data=titanic&use=scores", "Recall", "of the rows of a class"),
        ("/prune?data=titanic&lang=zh", "交叉验证", "把样本分成几份"),
    ],
)
def test_term_is_underlined_once_and_defined_on_hover(open_app, url, word, definition):
    page = open_app(url)
    box_script = f"{UNDERLINED}.find((range) => range.toString() === '{word}')?.getBoundingClientRect().toJSON()"

    def is_defined_on_hover():
        box = page.wait_for_function(f"(box => box?.width && box)({box_script})").json_value()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=2)
        return page.locator(".dt-definition").is_visible()

    assert any(is_defined_on_hover() or page.wait_for_timeout(500) for _ in range(20))  # The page may still be moving.
    expect(page.locator(".dt-definition")).to_contain_text(definition)
    assert page.evaluate(f"{UNDERLINED}.map(String)").count(word) == 1
    page.mouse.move(2, 2)
    expect(page.locator(".dt-definition")).to_be_hidden()
