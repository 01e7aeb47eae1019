import click

from admission.stores import MIGRATIONS, POSTGRES, upgrade


@click.command()
@click.option(
    "--from",
    "start",
    type=click.IntRange(0, len(MIGRATIONS)),
    default=0,
    metavar="FORMAT",
    help="The format that the database has now. By default it is empty.",
)
@click.option("--builtin/--no-builtin", expose_value=False, help="No effect: the tables are the same for all kinds.")
def ddl(start: int) -> None:
    """Print the SQL that creates or migrates a PostgreSQL store, for those who run their own migrations."""
    for statement in upgrade(POSTGRES, start):
        click.echo(f"{statement};")
