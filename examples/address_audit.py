"""How far shipping addresses are from those on file, by campaign. The argument is the folder of its tables."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

folder = sys.argv[1]
spark = SparkSession.builder.appName("address-audit").getOrCreate()
orders, accounts, days = (spark.read.parquet(f"{folder}/{name}") for name in ("orders", "accounts", "days"))

checked = orders.join(days, "order_date").join(accounts, "customer_id")
parcels = checked.groupBy("campaign", "ship_to").agg(F.min(F.levenshtein("ship_to", "address")).alias("distance"))
parcels.groupBy("campaign", "distance").count().write.mode("overwrite").parquet(f"{folder}/audit")
spark.stop()
