"""Real clusters of two workers, which listen on loopback only."""

import contextlib
import os
import sys
import tempfile

LOOPBACK = "127.0.0.1"


def local_dask():
    from distributed import LocalCluster

    # Even without a dashboard the scheduler serves a status page, by default to every network.
    page = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    return LocalCluster(n_workers=2, threads_per_worker=1, host=LOOPBACK, dashboard_address=None, scheduler_kwargs=page)


@contextlib.contextmanager
def local_spark(memory="1g"):
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": LOOPBACK}
    with tempfile.TemporaryDirectory() as warehouse:
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.driver.memory": memory,
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": warehouse,
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session
