from scripts.draw_example import PICTURE, output, picture


def test_the_readmes_picture_is_what_chartlint_prints() -> None:
    assert PICTURE.read_text(encoding="utf-8") == picture(output()), "run `python -m scripts.draw_example`"
