import org.apache.hadoop.hbase.*;
import org.apache.hadoop.hbase.client.*;
import org.apache.hadoop.hbase.security.access.*;

/** Takes a user, then pairs of a table and its rights as the shell spells them, such as RW. */
public class Grant {
  public static void main(String[] arguments) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection(); Admin admin = connection.getAdmin()) {
      for (int i = 1; i < arguments.length; i += 2) {
        Permission rights =
            Permission.newBuilder(TableName.valueOf(arguments[i])).withActionCodes(arguments[i + 1].getBytes()).build();
        admin.grant(new UserPermission(arguments[0], rights), false);
      }
    }
  }
}
