  /** The keys with 1% of the rows or more. A key that is missed costs time, and never changes the result. */
  private def sampleHotKeys(heavy: DataFrame, keys: Seq[(Column, Column)], fraction: Double): Seq[Map[Int, Column]] = {
    val texts = keys.zipWithIndex.map { case ((key, _), at) => key.cast("string").as(s"key$at") }
    val sample = heavy.select(F.struct(texts: _*).as("key")).sample(fraction, 1L)
    val counts = sample.rollup("key").count().orderBy(F.desc("count"), F.col("key")).take(101).toSeq
    val hot = counts.drop(1).filter(row => row.getLong(1) * 100 >= counts.head.getLong(1) && row.getLong(1) >= 10)
    hot.map(row => keys.indices.map(at => at -> F.lit(row.getStruct(0).getString(at))).toMap)
  }
