import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;

/** Pairs a record with a bucket: 0, or the next of 64 while its key has over 2% of the recent records. */
public class HotKeyBuckets<T, K> implements MapFunction<T, Tuple2<T, Integer>> {
    private final KeySelector<T, K> keyOf;
    private final Map<K, Integer> counts = new HashMap<>();
    private int seen;

    public HotKeyBuckets(KeySelector<T, K> keyOf) {
        this.keyOf = keyOf;
    }

    public Tuple2<T, Integer> map(T record) throws Exception {
        // Halving forgets keys that have cooled, and bounds the map.
        if (++seen == 2000) {
            seen /= 2;
            counts.replaceAll((key, count) -> count / 2);
            counts.values().removeIf(count -> count == 0);
        }
        int count = counts.merge(keyOf.getKey(record), 1, Integer::sum);
        return Tuple2.of(record, count > 4 && count * 50 > seen ? count % 64 : 0);
    }
}
