"""The windowed job over a JSON Lines file, by DuckDB's approximate aggregates on one thread."""

import sys

import duckdb

QUERY = """
SELECT to_json(result) FROM (
    SELECT time // 60000 * 60000 AS start, site AS "group", count(*) AS requests,
        [approx_count_distinct("user")] AS users, [approx_top_k(page, 10)] AS pages,
        approx_quantile(ms, [0.5, 0.99]) AS latency
    FROM read_ndjson(?, columns = {
        time: 'BIGINT', site: 'VARCHAR', "user": 'VARCHAR', page: 'VARCHAR', ms: 'DOUBLE'
    })
    GROUP BY ALL
) result
"""

if __name__ == "__main__":
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    # As a literal: binding a parameter would make it import numpy and pandas.
    query = QUERY.replace("?", "'{}'".format(sys.argv[1].replace("'", "''")))
    for (result,) in database.execute(query).fetchall():
        print(result)
