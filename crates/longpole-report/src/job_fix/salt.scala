import org.apache.spark.sql.{Column, DataFrame}
import org.apache.spark.sql.{functions => F}

object SkewFix {
  private val Salt = "skew_salt"

  private def column(name: String): Column = F.col("`" + name.replace("`", "``") + "`")

  /** Spreads the heavy side's hot rows over the salts, and copies the other side's to each of them. */
  private def addSalts(
      heavy: DataFrame,
      other: DataFrame,
      keys: Seq[(Column, Column)],
      hotKeys: Seq[Map[Int, Column]],
      spreadBy: Seq[String],
      salts: Int): (DataFrame, DataFrame) = {
    val types = heavy.select(keys.map(_._1): _*).schema.map(_.dataType)
    def isHot(side: Seq[Column]): Column = hotKeys
      .map(_.map { case (at, value) => side(at) <=> value.cast(types(at)) }.reduce(_ && _))
      .foldLeft(F.lit(false))(_ || _)
    // The salt comes from the row and not from rand(), so a retried task gives each row the same one.
    val hashable = heavy.schema
      .filter(field => !Seq("map<", "variant").exists(kind => field.dataType.catalogString.contains(kind)))
      .map(_.name)
      .filter(name => heavy.columns.count(_ == name) == 1)
    val hashed = if (hashable.exists(spreadBy.contains(_))) hashable.filter(spreadBy.contains(_)) else hashable
    val rowHash = F.xxhash64(F.lit(0) +: hashed.map(column): _*)
    val salt = F.when(isHot(keys.map(_._1)), F.pmod(rowHash, F.lit(salts))).otherwise(0).cast("int")
    val copies = F.explode(F.sequence(F.lit(0), F.when(isHot(keys.map(_._2)), salts - 1).otherwise(0)))
    (heavy.select(F.col("*"), salt.as(Salt)), other.select(F.col("*"), copies.as(Salt)))
  }

  private def joinOnSalt(left: DataFrame, right: DataFrame, on: Any, how: String, copied: String): DataFrame = {
    val exact =
      if (copied == "right") Set("inner", "left", "leftouter", "semi", "leftsemi", "anti", "leftanti")
      else Set("inner", "right", "rightouter")
    require(exact(how.toLowerCase.replace("_", "")), s"a $how join would repeat rows of the $copied side, which is copied")
    val joined = on match {
      case condition: Column => left.join(right, condition && left(Salt) === right(Salt), how)
      case names: Seq[_] => left.join(right, names.map(_.toString) :+ Salt, how)
      case name: String => left.join(right, Seq(name, Salt), how)
    }
    joined.drop(Salt)
  }
