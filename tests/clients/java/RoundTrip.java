import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.Delivery;
import com.rabbitmq.client.MessageProperties;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** Publishes persistent messages with confirms, consumes them, and prints what it saw. */
public final class RoundTrip {
  private static final int PREFETCH = 10;

  private RoundTrip() {}

  /** The arguments are the broker's URL, the queue and the number of messages. */
  public static void main(String[] arguments) throws Exception {
    ConnectionFactory factory = new ConnectionFactory();
    factory.setUri(arguments[0]);
    factory.setAutomaticRecoveryEnabled(false);
    String queue = arguments[1];
    int count = Integer.parseInt(arguments[2]);

    try (Connection connection = factory.newConnection();
        Channel channel = connection.createChannel()) {
      channel.queueDeclare(queue, true, false, false, null);
      channel.confirmSelect();
      publish(channel, queue, count);
      publishUnroutable(channel, queue);
      consume(channel, queue, count);
    }
  }

  private static void publish(Channel channel, String queue, int count)
      throws IOException, InterruptedException {
    for (int number = 0; number < count; number++) {
      AMQP.BasicProperties properties =
          MessageProperties.PERSISTENT_BASIC.builder().headers(Map.of("number", number)).build();
      channel.basicPublish("", queue, properties, ("message " + number).getBytes(UTF_8));
    }
    channel.waitForConfirmsOrDie();
    System.out.println("confirmed " + count);
  }

  private static void publishUnroutable(Channel channel, String queue) throws IOException {
    CompletableFuture<Integer> replyCode = new CompletableFuture<>();
    channel.addReturnListener(returned -> replyCode.complete(returned.getReplyCode()));
    channel.basicPublish("", queue + "-missing", true, null, new byte[0]);
    System.out.println("returned " + replyCode.join());
  }

  private static void consume(Channel channel, String queue, int count)
      throws IOException, InterruptedException {
    BlockingQueue<Delivery> deliveries = new LinkedBlockingQueue<>();
    channel.basicQos(PREFETCH);
    channel.basicConsume(queue, false, (tag, delivery) -> deliveries.add(delivery), tag -> {});
    for (int taken = 0; taken < count; taken++) {
      Delivery delivery = deliveries.take();
      Object number = delivery.getProperties().getHeaders().get("number");
      System.out.println(number + ": " + new String(delivery.getBody(), UTF_8));
      channel.basicAck(delivery.getEnvelope().getDeliveryTag(), false);
    }
  }
}
