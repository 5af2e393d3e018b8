"""Finds values that are not of their column's type. SQLite stores them without complaint."""

from live_memory.core.database import Database

_STORED_AS = {
    "INTEGER": "'integer'",
    "REAL": "'real'",
    "NUMERIC": "'integer', 'real'",
    "TEXT": "'text'",
    "BLOB": "'blob'",
}
# Those of the term tables have quoted names, and are SQLite's own business.
_TABLES = """SELECT name FROM sqlite_master
    WHERE type = 'table' AND sql LIKE 'CREATE TABLE ' || name || '%' AND name NOT LIKE 'sqlite%'"""


def mistyped(database: Database) -> dict[str, str]:
    """The tables that have such a row, each with the SQL condition that finds it."""
    found = {}
    for table in database.column(_TABLES):
        tests = []
        for name, declared in database.rows("SELECT name, type FROM pragma_table_info(?)", table):
            tests.append(f"typeof([{name}]) NOT IN ('null', {_STORED_AS[declared]})")

        condition = " OR ".join(tests)
        if database.rows(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1"):
            found[table] = condition
    return found


def drop_mistyped(database: Database, spared: str) -> None:
    """The `spared` table's own reader knows better what has to go with a bad row."""
    for table, condition in mistyped(database).items():
        if table != spared:
            database.run(f"DELETE FROM {table} WHERE {condition}")
            database.note_damage()
