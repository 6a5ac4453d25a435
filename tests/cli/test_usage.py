"""Some releases of Typer and Click get these wrong together."""


def test_a_missing_argument_is_named(cli):
    ran = cli("solve")
    assert ran.status == 2
    assert "Missing argument" in ran.err


def test_help_shows_no_markup(cli):
    assert " [required]" in cli("solve", "--help").out
