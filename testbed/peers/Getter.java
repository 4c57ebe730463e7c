import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * {@code Getter TABLE KEY-FILE GETS-PER-SECOND} sends gets on a fixed schedule, whether or not earlier ones are
 * answered, and times each from when it was due. So a stall counts for every get that it delays.
 *
 * <p>Each line of input prints the microseconds of the gets answered since the last; -1 for one that found no row.
 */
public class Getter {
  public static void main(String[] args) throws Exception {
    List<byte[]> keys = Files.readAllLines(Path.of(args[1])).stream().map(Bytes::fromHex).toList();
    long period = 1_000_000_000L / Long.parseLong(args[2]);
    BlockingQueue<String> answered = new LinkedBlockingQueue<>();
    var clock = Executors.newSingleThreadScheduledExecutor();
    try (AsyncConnection hbase = ConnectionFactory.createAsyncConnection().get()) {
      var table = hbase.getTable(TableName.valueOf(args[0]));
      table.getAll(keys.stream().map(Get::new).toList()).get();
      AtomicLong sent = new AtomicLong();
      long start = System.nanoTime();
      clock.scheduleAtFixedRate(() -> {
        long turn = sent.getAndIncrement(), due = start + turn * period;
        table.get(new Get(keys.get((int) (turn % keys.size())))).whenComplete((row, error) ->
            answered.add(Long.toString(error != null || row.isEmpty() ? -1 : (System.nanoTime() - due) / 1000)));
      }, 0, period, TimeUnit.NANOSECONDS);
      for (var input = new BufferedReader(new InputStreamReader(System.in)); input.readLine() != null; ) {
        List<String> micros = new ArrayList<>();
        answered.drainTo(micros);
        System.out.println(String.join(" ", micros));
      }
    } finally {
      clock.shutdownNow();
    }
  }
}
