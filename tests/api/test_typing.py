"""What an editor and a type checker see of the public functions."""

from scripts import arguments


def test_the_arguments_are_up_to_date():
    assert arguments.MODULE.read_text("utf-8") == arguments.arguments(), "run `make docs`"
