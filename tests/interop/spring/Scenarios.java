import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.Locale;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.springframework.amqp.AmqpRejectAndDontRequeueException;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageListener;
import org.springframework.amqp.core.QueueBuilder;
import org.springframework.amqp.rabbit.AsyncRabbitTemplate;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.CorrelationData;
import org.springframework.amqp.rabbit.core.RabbitAdmin;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.DirectMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.listener.adapter.MessageListenerAdapter;
import org.springframework.amqp.rabbit.listener.adapter.ReplyingMessageListener;
import org.springframework.amqp.rabbit.transaction.RabbitTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Uses Spring AMQP as an application would, and prints what it saw. */
public final class Scenarios {
  private static final long PATIENCE_MS = 30_000;

  private final CachingConnectionFactory factory = new CachingConnectionFactory("127.0.0.1");
  private final RabbitAdmin admin = new RabbitAdmin(factory);
  private final RabbitTemplate template = new RabbitTemplate(factory);
  private final String queue;
  private final String otherQueue;

  private Scenarios(int port, String queue) {
    factory.setPort(port);
    this.queue = queue;
    otherQueue = queue + "-other";
  }

  /** The arguments are the broker's port, a name for queues, and the scenario. */
  public static void main(String[] arguments) {
    try {
      new Scenarios(Integer.parseInt(arguments[0]), arguments[1]).run(arguments[2]);
    } catch (Exception error) {
      error.printStackTrace();
      // The containers' threads would keep the process alive.
      System.exit(1);
    }
    System.exit(0);
  }

  private void run(String scenario) throws Exception {
    switch (scenario) {
      case "simple-container" -> listen(new SimpleMessageListenerContainer(factory));
      case "direct-container" -> listen(new DirectMessageListenerContainer(factory));
      case "confirms" -> confirmAndReturn();
      case "transacted-template" -> sendInTransactions();
      case "transacted-container" -> forwardInTransactions();
      case "replies" -> requestAndReply();
      default -> throw new IllegalArgumentException(scenario);
    }
    factory.destroy();
  }

  private void listen(AbstractMessageListenerContainer container) throws InterruptedException {
    declare(QueueBuilder.durable(otherQueue));
    declare(QueueBuilder.durable(queue).deadLetterExchange("").deadLetterRoutingKey(otherQueue));
    BlockingQueue<String> seen = new LinkedBlockingQueue<>();
    start(container, message -> {
      boolean isRedelivered = message.getMessageProperties().isRedelivered();
      seen.add(text(message) + (isRedelivered ? " again" : ""));
      if (text(message).equals("poison")) {
        throw new AmqpRejectAndDontRequeueException("never");
      }
      if (text(message).equals("flaky") && !isRedelivered) {
        throw new IllegalStateException("not yet");
      }
    });
    for (String body : new String[] {"first", "flaky", "poison", "last"}) {
      template.convertAndSend(queue, body);
    }
    for (int count = 0; count < 5; count++) {
      System.out.println(seen.poll(PATIENCE_MS, MILLISECONDS));
    }
    Message dead = template.receive(otherQueue, PATIENCE_MS);
    Object reason = dead.getMessageProperties().getXDeathHeader().get(0).get("reason");
    System.out.println(text(dead) + " was " + reason);
    container.stop();
    System.out.println("left " + template.receiveAndConvert(queue));
  }

  private void confirmAndReturn() throws Exception {
    factory.setPublisherConfirmType(CachingConnectionFactory.ConfirmType.CORRELATED);
    factory.setPublisherReturns(true);
    template.setMandatory(true);
    declare(QueueBuilder.durable(queue).maxLength(1).overflow(QueueBuilder.Overflow.rejectPublish));
    sendAndConfirm("routed", "", queue);
    sendAndConfirm("over the limit", "", queue);
    sendAndConfirm("unroutable", "", otherQueue);
    sendAndConfirm("no exchange", otherQueue, queue);
  }

  private void sendAndConfirm(String body, String exchange, String key) throws Exception {
    CorrelationData sent = new CorrelationData();
    template.convertAndSend(exchange, key, body, sent);
    boolean isAcked = sent.getFuture().get(PATIENCE_MS, MILLISECONDS).ack();
    String returned = sent.getReturned() == null ? "" : " " + sent.getReturned().getReplyText();
    System.out.println(body + ": " + (isAcked ? "ack" : "nack") + returned);
  }

  private void sendInTransactions() {
    declare(QueueBuilder.durable(queue));
    template.setChannelTransacted(true);
    var transactions = new TransactionTemplate(new RabbitTransactionManager(factory));
    transactions.executeWithoutResult(status -> {
      template.convertAndSend(queue, "rolled back");
      status.setRollbackOnly();
    });
    transactions.executeWithoutResult(status -> {
      template.convertAndSend(queue, "one");
      template.convertAndSend(queue, "two");
      System.out.println("before the commit " + admin.getQueueInfo(queue).getMessageCount());
    });
    for (int count = 0; count < 3; count++) {
      System.out.println(template.receiveAndConvert(queue));
    }
  }

  /** The first attempt fails after it has sent, which must undo the send. */
  private void forwardInTransactions() {
    declare(QueueBuilder.durable(queue));
    declare(QueueBuilder.durable(otherQueue));
    template.setChannelTransacted(true);
    var container = new SimpleMessageListenerContainer(factory);
    container.setChannelTransacted(true);
    start(container, message -> {
      boolean isRedelivered = message.getMessageProperties().isRedelivered();
      template.convertAndSend(otherQueue, isRedelivered ? "second attempt" : "first attempt");
      if (!isRedelivered) {
        throw new IllegalStateException("not yet");
      }
    });
    template.convertAndSend(queue, "work");
    System.out.println(template.receiveAndConvert(otherQueue, PATIENCE_MS));
    container.stop();
    System.out.println("left " + template.receiveAndConvert(queue));
    System.out.println("left " + template.receiveAndConvert(otherQueue));
  }

  private void requestAndReply() throws Exception {
    declare(QueueBuilder.durable(queue));
    ReplyingMessageListener<String, String> shout = body -> body.toUpperCase(Locale.ROOT);
    var container = new SimpleMessageListenerContainer(factory);
    container.setAfterReceivePostProcessors(request -> {
      String address = request.getMessageProperties().getReplyTo();
      System.out.println(address.startsWith("amq.rabbitmq.reply-to.") ? "direct" : "by a queue");
      return request;
    });
    start(container, new MessageListenerAdapter(shout));

    template.setReplyTimeout(PATIENCE_MS);
    System.out.println(template.convertSendAndReceive(queue, "one"));

    AsyncRabbitTemplate async = new AsyncRabbitTemplate(template);
    async.start();
    System.out.println(async.<String>convertSendAndReceive(queue, "two").get());
    async.stop();

    RabbitTemplate temporary = new RabbitTemplate(factory);
    temporary.setUseTemporaryReplyQueues(true);
    temporary.setReplyTimeout(PATIENCE_MS);
    System.out.println(temporary.convertSendAndReceive(queue, "three"));
    container.stop();
  }

  private void declare(QueueBuilder builder) {
    admin.declareQueue(builder.build());
  }

  private void start(AbstractMessageListenerContainer container, MessageListener listener) {
    container.setQueueNames(queue);
    container.setPrefetchCount(1);
    container.setMessageListener(listener);
    container.afterPropertiesSet();
    container.start();
  }

  private static String text(Message message) {
    return new String(message.getBody(), UTF_8);
  }
}
