import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.io.hfile.HFile;
import org.apache.hadoop.hbase.io.hfile.HFileContextBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/** SmallHFiles (PATH FAMILY ROW,ROW...)...: writes HFiles in which each row has the cell q=loaded. For any HBase. */
public class SmallHFiles {
  public static void main(String[] args) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    for (int i = 0; i < args.length; i += 3) {
      Path path = new Path(args[i]);
      try (HFile.Writer out = HFile.getWriterFactoryNoCache(conf).withPath(path.getFileSystem(conf), path)
          .withFileContext(new HFileContextBuilder().build()).create()) {
        for (String row : args[i + 2].split(",")) {
          out.append(new KeyValue(Bytes.toBytes(row), Bytes.toBytes(args[i + 1]), Bytes.toBytes("q"), 1L,
              Bytes.toBytes("loaded")));
        }
      }
    }
  }
}
