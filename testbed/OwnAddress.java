import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import org.apache.hadoop.net.StandardSocketFactory;

/**
 * Makes a server's Hadoop connections come from its own loopback address. The NameNode tells hosts apart by where
 * their calls come from, and left to the kernel every call would come from 127.0.0.1.
 */
public class OwnAddress extends StandardSocketFactory {
  @Override
  public Socket createSocket() throws IOException {
    Socket socket = super.createSocket();
    socket.bind(new InetSocketAddress(System.getProperty("testbed.address"), 0));
    return socket;
  }
}
