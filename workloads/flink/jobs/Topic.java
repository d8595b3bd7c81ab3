import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.connector.source.*;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * A partitioned log that fills at a steady rate whether or not it is read. It reports its lag and its partitions
 * under the metric names of Flink's Kafka connector. A record is its offset.
 */
public class Topic implements Source<Long, Topic.Partition, Topic.Partition> {
    private final double[] rates;
    private long records = Long.MAX_VALUE;

    /** One rate for each partition, in records a second. */
    Topic(double... rates) {
        this.rates = rates;
    }

    /** Ends each partition after that many records. */
    Topic endingAfter(long records) {
        this.records = records;
        return this;
    }

    public static class Partition implements SourceSplit, Serializable {
        final int number;
        final long startMs;
        volatile long offset;

        Partition(int number, long startMs, long offset) {
            this.number = number;
            this.startMs = startMs;
            this.offset = offset;
        }

        public String splitId() {
            return "events-" + number;
        }
    }

    private class Reader implements SourceReader<Long, Partition> {
        private final SourceReaderContext context;
        private final List<Partition> partitions = new CopyOnWriteArrayList<>();

        Reader(SourceReaderContext context) {
            this.context = context;
            context.metricGroup().setPendingRecordsGauge(() -> partitions.stream().mapToLong(this::lag).sum());
        }

        private long lag(Partition partition) {
            double written = (System.currentTimeMillis() - partition.startMs) * rates[partition.number] / 1000;
            return Math.min((long) written, records) - partition.offset;
        }

        private long nextTimestamp(Partition partition) {
            return partition.startMs + (long) (partition.offset * 1000 / rates[partition.number]);
        }

        public InputStatus pollNext(ReaderOutput<Long> output) {
            Partition oldest = null;
            for (Partition partition : partitions) {
                // A partition counts towards the watermark from the moment it has an output.
                output.createOutputForSplit(partition.splitId());
                if (lag(partition) > 0 && (oldest == null || nextTimestamp(partition) < nextTimestamp(oldest))) {
                    oldest = partition;
                }
            }
            if (oldest == null) {
                boolean ended = !partitions.isEmpty() && partitions.stream().allMatch(p -> p.offset == records);
                return ended ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
            }
            long timestamp = nextTimestamp(oldest);
            output.createOutputForSplit(oldest.splitId()).collect(oldest.offset++, timestamp);
            return InputStatus.MORE_AVAILABLE;
        }

        public CompletableFuture<Void> isAvailable() {
            return new CompletableFuture<Void>().completeOnTimeout(null, 50, TimeUnit.MILLISECONDS);
        }

        public void addSplits(List<Partition> added) {
            for (Partition partition : added) {
                partitions.add(partition);
                context.metricGroup()
                        .addGroup("KafkaSourceReader")
                        .addGroup("topic", "events")
                        .addGroup("partition", String.valueOf(partition.number))
                        .gauge("currentOffset", () -> partition.offset);
            }
        }

        public List<Partition> snapshotState(long checkpoint) {
            return new ArrayList<>(partitions);
        }

        public void start() {}

        public void notifyNoMoreSplits() {}

        public void close() {}
    }

    private class Dealer implements SplitEnumerator<Partition, Partition> {
        private final SplitEnumeratorContext<Partition> context;
        private final boolean restored;

        Dealer(SplitEnumeratorContext<Partition> context, boolean restored) {
            this.context = context;
            this.restored = restored;
        }

        public void addReader(int subtask) {
            for (int number = subtask; !restored && number < rates.length; number += context.currentParallelism()) {
                context.assignSplit(new Partition(number, System.currentTimeMillis(), 0), subtask);
            }
        }

        public Partition snapshotState(long checkpoint) {
            return new Partition(0, 0, 0);
        }

        public void start() {}

        public void handleSplitRequest(int subtask, String host) {}

        public void addSplitsBack(List<Partition> partitions, int subtask) {}

        public void close() {}
    }

    private static class Bytes implements SimpleVersionedSerializer<Partition> {
        public int getVersion() {
            return 1;
        }

        public byte[] serialize(Partition partition) {
            return ByteBuffer.allocate(20).putInt(partition.number).putLong(partition.startMs).putLong(partition.offset).array();
        }

        public Partition deserialize(int version, byte[] bytes) {
            ByteBuffer buffer = ByteBuffer.wrap(bytes);
            return new Partition(buffer.getInt(), buffer.getLong(), buffer.getLong());
        }
    }

    public Boundedness getBoundedness() {
        return records == Long.MAX_VALUE ? Boundedness.CONTINUOUS_UNBOUNDED : Boundedness.BOUNDED;
    }

    public SourceReader<Long, Partition> createReader(SourceReaderContext context) {
        return new Reader(context);
    }

    public SplitEnumerator<Partition, Partition> createEnumerator(SplitEnumeratorContext<Partition> context) {
        return new Dealer(context, false);
    }

    public SplitEnumerator<Partition, Partition> restoreEnumerator(SplitEnumeratorContext<Partition> context, Partition state) {
        return new Dealer(context, true);
    }

    public SimpleVersionedSerializer<Partition> getSplitSerializer() {
        return new Bytes();
    }

    public SimpleVersionedSerializer<Partition> getEnumeratorCheckpointSerializer() {
        return new Bytes();
    }
}
