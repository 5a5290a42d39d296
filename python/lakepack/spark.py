"""lakepack on a Spark cluster. The package must be installed on the executors, in the driver's release.

Executors find credentials as the command does, in their own environment.
"""

from lakepack._spark_compact import compact
from lakepack._spark_source import LakepackSource, register

__all__ = ["LakepackSource", "compact", "register"]
