"""Read the viewer's row dots by recording the calls that draw them on a canvas."""

RECORD_DRAWING_SCRIPT = """(() => {
    const pen = CanvasRenderingContext2D.prototype;
    const watch = (name, note) => {
        const original = pen[name];
        pen[name] = function (...given) {
            if (this.canvas.className === "dots") note(this, ...given);
            return original.apply(this, given);
        };
    };
    watch("clearRect", ({ canvas }) => (canvas.drawn = []));
    watch("roundRect", (own, x, y, width) => (own.last = new DOMPoint(x + width / 2, y + width / 2)));
    watch("stroke", (own) => own.lineWidth === 2 && own.canvas.drawn.push({ kind: "outline", at: place(own) }));
    watch("fill", (own) => own.canvas.drawn.push({ kind: "fill", at: place(own), color: own.fillStyle }));
    watch("fillText", (own, text) => {
        const size = (own.font.match(/([\\d.]+)px/)[1] * own.getTransform().a) / devicePixelRatio;
        own.canvas.drawn.push({ kind: "number", at: place(own), row: +text, size });
    });
    function place(own) {
        const { x, y } = own.last.matrixTransform(own.getTransform());
        return [x / devicePixelRatio, y / devicePixelRatio];
    }
})()"""
_READ_DOTS_SCRIPT = """async (canvases) => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    return canvases.filter((canvas) => canvas.checkVisibility()).flatMap((canvas) => {
        const { left, top, width, height } = canvas.getBoundingClientRect();
        return (canvas.drawn ?? []).map(({ at: [x, y], ...rest }) => (
            { ...rest, at: [left + x, top + y], is_inside: x > 0 && x < width && y > 0 && y < height }
        ));
    });
}"""


def read_dots(page, view="", kind="number"):
    """Return the last frame's dots of `kind` inside the selector `view`. "at" is (x, y) in viewport pixels."""
    return [dot for dot in page.locator(f"{view} canvas.dots").evaluate_all(_READ_DOTS_SCRIPT) if dot["kind"] == kind]


def find_row_positions(page, row, view=".player"):
    """Return the (x, y) of each dot that has the number `row`."""
    return [dot["at"] for dot in read_dots(page, view) if dot["row"] == row]


def wait_for_stable_dots(page, view=".player", kind="number"):
    """Return the dots once they are unchanged for a second, which exceeds any dot's animation delay."""
    previous, current = None, read_dots(page, view, kind)
    for _ in range(30):
        if current and current == previous:
            return current
        page.wait_for_timeout(1000)
        previous, current = current, read_dots(page, view, kind)
    raise AssertionError("The dots were absent or still moving after 30 seconds.")
