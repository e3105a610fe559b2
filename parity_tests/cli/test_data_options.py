import typer
from typer.testing import CliRunner

from rparity.cli.data_options import Source, reads_data


def test_every_option_reaches_the_reader_beside_the_commands_own(tmp_path):
    path = tmp_path / "data.txt"
    text = "x:y\nkg:sexe\n3,260:mâle\n9:femelle\n2,100:femelle\n0,400:mâle\n"
    path.write_bytes(text.encode("cp1252"))
    app, loaded = typer.Typer(), []

    @app.command()
    @reads_data
    def show(source: Source, formula: str) -> None:
        loaded.append(source.load(formula=formula).data)

    options = "--where kg>1 --missing kg=9 --reference sexe=mâle --header-row 2 --separator :"
    options += " --decimal , --encoding cp1252"
    CliRunner().invoke(app, [str(path), "kg ~ sexe", *options.split()], catch_exceptions=False)
    (data,) = loaded
    assert data["kg"].to_dict() == {3: 3.26, 5: 2.1}
    assert data["sexe"].cat.categories.tolist() == ["mâle", "femelle"]
