import click

from admission.stores import MIGRATIONS, POSTGRES, upgrade


@click.command()
@click.option(
    "--from",
    "start",
    type=click.IntRange(0, len(MIGRATIONS)),
    default=0,
    metavar="FORMAT",
    help="The store format that the database has now. By default, the database is taken to be empty.",
)
@click.option("--builtin/--no-builtin", expose_value=False, help="Has no effect, as all kinds share the tables.")
def ddl(start: int) -> None:
    """Print the SQL that creates or migrates a PostgreSQL store.

    You need it only if you run your database's migrations yourself.
    """
    for statement in upgrade(POSTGRES, start):
        click.echo(f"{statement};")
