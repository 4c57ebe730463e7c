import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.Properties;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.exec.ExprNodeEvaluator;
import org.apache.hadoop.hive.ql.exec.ExprNodeEvaluatorFactory;
import org.apache.hadoop.hive.ql.parse.ASTNode;
import org.apache.hadoop.hive.ql.parse.HiveParser;
import org.apache.hadoop.hive.ql.parse.ParseDriver;
import org.apache.hadoop.hive.ql.parse.RowResolver;
import org.apache.hadoop.hive.ql.parse.TypeCheckCtx;
import org.apache.hadoop.hive.ql.parse.TypeCheckProcFactory;
import org.apache.hadoop.hive.ql.plan.ExprNodeDesc;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.serde2.DelimitedJSONSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.io.Text;

/**
 * Answers each line of standard input, an expression, with its type and value, or with "error" and the reason.
 * It runs Hive's own parser, type checker, evaluator and printer, without the cost of a query for each.
 */
public class Expressions {
  public static void main(String[] arguments) throws Exception {
    HiveConf conf = new HiveConf();
    SessionState.setCurrentSessionState(new SessionState(conf));
    Properties table = new Properties();
    table.setProperty("columns", "c");
    table.setProperty("serialization.null.format", "NULL");
    DelimitedJSONSerDe printer = new DelimitedJSONSerDe();
    printer.initialize(conf, table);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String answer;
      try {
        answer = answer(line, printer);
      } catch (Throwable e) {
        answer = "error\t" + Bytes.toStringBinary(Bytes.toBytes(String.valueOf(e)));
      }
      System.out.println("answer\t" + answer);
    }
  }

  private static String answer(String expression, DelimitedJSONSerDe printer) throws Exception {
    ASTNode query = (ASTNode) new ParseDriver().parse("select " + expression).getChild(0);
    ASTNode insert = (ASTNode) query.getFirstChildWithType(HiveParser.TOK_INSERT);
    ASTNode tree = (ASTNode) insert.getFirstChildWithType(HiveParser.TOK_SELECT).getChild(0).getChild(0);
    TypeCheckCtx context = new TypeCheckCtx(new RowResolver(), true, true);
    ExprNodeDesc checked = TypeCheckProcFactory.genExprNode(tree, context).get(tree);
    ExprNodeEvaluator<?> evaluator = ExprNodeEvaluatorFactory.get(checked);
    ObjectInspector type = evaluator.initialize(
        ObjectInspectorFactory.getStandardStructObjectInspector(Collections.emptyList(), Collections.emptyList()));
    ObjectInspector row = ObjectInspectorFactory.getStandardStructObjectInspector(Arrays.asList("c"), Arrays.asList(type));
    Text text = (Text) printer.serialize(Arrays.asList(evaluator.evaluate(null)), row);
    return type.getTypeName() + "\t" + Bytes.toStringBinary(text.getBytes(), 0, text.getLength());
  }
}
