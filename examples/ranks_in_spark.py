"""Finds the ranges whose time differs most between the ranks of a Parquet export.

spark-submit ranks_in_spark.py run.parquet
"""

import sys

from pyspark.sql import SparkSession

QUERY = """
WITH totals AS (
  SELECT name, rank, sum(duration_ns) / 1e6 AS ms FROM {events} WHERE kind = 'range' GROUP BY ALL
)
SELECT name, max_by(rank, ms) AS slowest_rank, round(max(ms), 1) AS its_ms,
  round(median(ms), 1) AS median_ms
FROM totals GROUP BY name ORDER BY max(ms) - median(ms) DESC
"""

spark = SparkSession.builder.appName("spanwise").getOrCreate()
spark.sql(QUERY, events=spark.read.parquet(sys.argv[1])).show(truncate=False)
