"""Compact a table on a Spark cluster: spark-submit compact_table.py s3://lake/events

The driver and the executors need the same release of lakepack.
"""

import sys

from pyspark.sql import SparkSession

import lakepack.spark


def compact(spark: SparkSession, uri: str) -> int:
    run = lakepack.spark.compact(spark, uri, keep_originals="7d", check=False)
    print(run)
    return run.exit_code


if __name__ == "__main__":
    sys.exit(compact(SparkSession.builder.appName("lakepack").getOrCreate(), sys.argv[1]))
