"""How far shipping addresses are from those on file. The argument is the folder of its tables."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

folder = sys.argv[1]
spark = SparkSession.builder.appName("address-audit").getOrCreate()
names = ("orders", "accounts", "days", "depots", "bands")
orders, accounts, days, depots, bands = (spark.read.parquet(f"{folder}/{name}") for name in names)

described = (
    orders.join(days, "order_date")
    .join(depots, F.col("order_id") % 40 == F.col("depot_id"))
    .join(bands, F.floor(F.col("amount") / 10) == F.col("band_id"))
)
distance = F.min(F.levenshtein("ship_to", "address")).alias("distance")
parcels = described.join(accounts, "customer_id").groupBy("campaign", "region", "band", "ship_to").agg(distance)
parcels.groupBy("campaign", "region", "band", "distance").count().write.mode("overwrite").parquet(f"{folder}/audit")
spark.stop()
