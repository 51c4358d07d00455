"""What many tests begin with."""

from playwright.sync_api import expect

from tests.support.model import call

NUMBERS = "".join(f"{name} = 0\n\n\n\n" for name in ("one", "two", "three"))


def talk(window, model, prompt, reply):
    model.script(reply)
    window.ask(prompt)
    window.shows(reply)
    window.idle()


def propose(window, world, model, name):
    """Three hunks in an open file."""
    window.edit(world.write(name, NUMBERS))
    changes = {"one = 0": "one = 111", "two = 0": "two = 222\nextra = 2", "three = 0": "three = 333"}
    one, two, three = (call("edit_file", path=name, old_text=a, new_text=b) for a, b in changes.items())
    model.script(call("read_file", path=name), one + two + three, "Reviewed.")
    window.ask("Number them")
    expect(window.lens("Accept")).to_have_count(3)


def paste_picture(window, side):
    """A square of noise, which no format can compress."""
    script = """async (side) => {
        const canvas = new OffscreenCanvas(side, side), pixels = new ImageData(side, side);
        pixels.data.forEach((_, at) => (pixels.data[at] = at % 4 === 3 ? 255 : Math.random() * 256));
        canvas.getContext("2d").putImageData(pixels, 0, 0);
        await navigator.clipboard.write([new ClipboardItem({ "image/png": await canvas.convertToBlob() })]);
    }"""
    window.page.evaluate(script, side)
    window.input.press("Control+v")
    expect(window.button("Remove image.png")).to_be_visible()
