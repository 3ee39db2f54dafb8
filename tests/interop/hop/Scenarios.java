import com.rabbitmq.http.client.Client;
import com.rabbitmq.http.client.ClientParameters;
import com.rabbitmq.http.client.GetAckMode;
import com.rabbitmq.http.client.GetEncoding;
import com.rabbitmq.http.client.HttpClientException;
import com.rabbitmq.http.client.domain.ChannelDetails;
import com.rabbitmq.http.client.domain.ChannelInfo;
import com.rabbitmq.http.client.domain.ConnectionInfo;
import com.rabbitmq.http.client.domain.ConsumerDetails;
import com.rabbitmq.http.client.domain.DeleteQueueParameters;
import com.rabbitmq.http.client.domain.ExchangeInfo;
import com.rabbitmq.http.client.domain.InboundMessage;
import com.rabbitmq.http.client.domain.NetworkListener;
import com.rabbitmq.http.client.domain.NodeInfo;
import com.rabbitmq.http.client.domain.OutboundMessage;
import com.rabbitmq.http.client.domain.OverviewResponse;
import com.rabbitmq.http.client.domain.Page;
import com.rabbitmq.http.client.domain.PolicyInfo;
import com.rabbitmq.http.client.domain.QueryParameters;
import com.rabbitmq.http.client.domain.QueueInfo;
import com.rabbitmq.http.client.domain.TopicPermissions;
import com.rabbitmq.http.client.domain.UserPermissions;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Arguments: the API's URL, a name that is not in use, and a scenario. Prints what it sees. */
public class Scenarios {
    static String url;
    static String name;
    static Client client;

    public static void main(String[] arguments) throws Exception {
        url = arguments[0];
        name = arguments[1];
        client = logIn("guest", "guest");
        switch (arguments[2]) {
            case "broker" -> broker();
            case "accounts" -> accounts();
            case "topology" -> topology();
            case "messages" -> messages();
            case "connections" -> connections();
            default -> throw new IllegalArgumentException(arguments[2]);
        }
    }

    static Client logIn(String user, String password) throws Exception {
        return new Client(new ClientParameters().url(url).username(user).password(password));
    }

    static void say(Object... words) {
        System.out.println(Stream.of(words).map(String::valueOf).collect(Collectors.joining(" ")));
    }

    static <T> List<String> sorted(List<T> items, Function<T, String> label) {
        return items.stream().map(label).sorted().toList();
    }

    /** RabbitMQ samples its figures, so they come late. */
    static <T> T await(Supplier<T> read, Predicate<T> isRight) throws InterruptedException {
        for (int attempt = 0; attempt < 600; attempt++) {
            T value = read.get();
            if (value != null && isRight.test(value)) {
return value;
}
            Thread.sleep(50);
        }
        throw new IllegalStateException("still " + read.get());
    }

    static int statusOf(Runnable call) {
        try {
            call.run();
            return 200;
        } catch (HttpClientException refusal) {
            return refusal.status();
        }
    }

    static void addVhost() {
        client.createVhost(name, "for trials", "qa");
        client.updatePermissions(name, "guest", UserPermissions.FULL);
    }

    static void broker() throws Exception {
        OverviewResponse overview = client.getOverview();
        say("version", overview.getServerVersion().substring(0, 2));
        var types = sorted(overview.getAvailableExchangeTypes(), type -> type.getName());
        say("topic", types.contains("topic"));
        String nodeName = overview.getNode();
        NodeInfo node = await(() -> client.getNode(nodeName), it -> it.getMemoryUsed() > 0);
        say("nodes", client.getNodes().size(), node.isRunning(), node.isMemoryAlarmActive());
        say("me", client.whoAmI().getName(), client.whoAmI().isAdministrator());
        client.setClusterName(name);
        say("renamed", client.getClusterName().getName().equals(name));
        client.healthCheckClusterAlarms();
        client.healthCheckLocalAlarms();
        client.healthCheckVirtualHosts();
        client.healthCheckNodeIsQuorumCritical();
        client.healthCheckProtocolListener("amqp");
        for (NetworkListener listener : overview.getListeners()) {
                    client.healthCheckPortListener(listener.getPort());
                }
                say("alive", client.alivenessTest("/"));
        }

        static void accounts() throws Exception {
            addVhost();
            say("vhost", client.getVhost(name).getDescription(), client.getVhost(name).getTags());
            client.limitMaxNumberOfQueues(name, 5);
            say("queues at most", client.getVhostLimits(name).getMaxQueues());
            client.clearMaxQueuesLimit(name);
            client.createUser(name, "first".toCharArray(), List.of("management"));
            client.updateUser(name, "second".toCharArray(), List.of("monitoring"));
            Client user = logIn(name, "second");
            say("tags", user.whoAmI().getTags(), client.getUser(name).getTags());
            say("refused", statusOf(logIn(name, "first")::whoAmI), statusOf(user::getUsers));
            client.updatePermissions(name, name, new UserPermissions("^r", "^w", "^c"));
            UserPermissions rights = client.getPermissionsOf(name).get(0);
            say("rights", rights.getConfigure(), rights.getWrite(), rights.getRead());
            client.updateTopicPermissions(
                    name, name, new TopicPermissions("amq.topic", "^a", "^b"));
            say("topics", sorted(client.getTopicPermissions(name, name), it -> it.getExchange()));
            client.clearTopicPermissions(name, name);
            client.clearPermissions(name, name);
            say("left in", sorted(client.getPermissionsIn(name), it -> it.getUser()));
            client.deleteUser(name);
            client.deleteVhost(name);
            say("gone", client.getUser(name), client.getVhost(name));
        }

        static void topology() throws Exception {
            addVhost();
            client.declareExchange(name, "orders", new ExchangeInfo("topic", true, false));
            for (String queue : List.of("a", "b", "c/d e")) {
                client.declareQueue(
                        name, queue, new QueueInfo(true, false, false, Map.of("x-max-length", 9)));
            }
            say("declared", client.getExchange(name, "orders").getType(),
                    client.getQueue(name, "c/d e").getArguments().get("x-max-length"));
            client.bindQueue(name, "a", "orders", "eu.#");
            client.bindExchange(name, "amq.fanout", "orders", "#");
            say("bound",
                    sorted(client.getBindingsBySource(name, "orders"), it -> it.getDestination()));
            client.unbindQueue(name, "a", "orders", "eu.#");
            client.unbindExchange(name, "amq.fanout", "orders", "#");
            say("unbound", client.getBindingsBySource(name, "orders"),
                    client.getQueueBindings(name, "a").size());

            QueryParameters query = new QueryParameters().pagination().pageSize(2).query();
            Page<QueueInfo> page = client.getQueues(name, query);
            Page<QueueInfo> next =
                    client.getQueues(name, query.pagination().nextPage(page).query());
            say("pages", page.getPageCount(), sorted(next.getItemsAsList(), it -> it.getName()));

            client.declarePolicy(
                    name, "brief", new PolicyInfo("^a", 1, "queues", Map.of("message-ttl", 5)));
            client.declareOperatorPolicy(
                    name, "cap", new PolicyInfo("^b", 1, "queues", Map.of("max-length", 3)));
            QueueInfo ruled = await(() -> client.getQueue(name, "a"), it -> it.getPolicy() != null);
            say("policy", ruled.getPolicy(), ruled.getEffectivePolicyDefinition());
            say("operator's", client.getOperatorPolicies(name).get(0).getDefinition());
            client.deletePolicy(name, "brief");
            client.deleteOperatorPolicy(name, "cap");
            client.deleteQueue(name, "b");
            client.deleteExchange(name, "orders");
            say("exported", sorted(client.getDefinitions(name).getQueues(), it -> it.getName()));
            say("whole",
                    sorted(client.getDefinitions().getVhosts(), it -> it.getName()).contains(name));
            client.deleteVhost(name);
        }

        static void messages() throws Exception {
            client.declareQueue("/", name, new QueueInfo(true, false, false));
            OutboundMessage message = new OutboundMessage()
                                              .payload("h\u00e9llo")
                                              .properties(Map.of("headers", Map.of("n", 1)));
            say("routed", client.publish("/", "amq.default", name, message),
                    client.publish("/", "amq.direct", name, message));
            QueueInfo queue =
                    await(() -> client.getQueue("/", name), it -> it.getMessagesReady() == 1);
            say("holds", queue.getTotalMessages(), queue.getMessageBytes(), queue.getType());
            for (int i = 0; i < 2; i++) {
                InboundMessage got =
                        client.get("/", name, 1, GetAckMode.NACK_REQUEUE_TRUE, GetEncoding.AUTO)
                                .get(0);
                say("got", got.getPayload().equals("h\u00e9llo"),
                        got.getProperties().get("headers"), got.isRedelivered());
            }
            Runnable delete =
                    () -> client.deleteQueue("/", name, new DeleteQueueParameters(true, false));
            say("while full", statusOf(delete));
            client.purgeQueue("/", name);
            say("once purged", statusOf(delete), client.getQueue("/", name));
        }

        /** The test has a consumer on the queue of that name. */
        static void connections() throws Exception {
            Predicate<ConsumerDetails> isOurs = it
                    -> it.getQueueDetails().getName().equals(name)
                    && it.getChannelDetails().getName() != null;
            ConsumerDetails consumer = await(
                    ()
                            -> client.getConsumers("/").stream().filter(isOurs).findAny().orElse(
                                    null),
                    it -> true);
            say("consumer", consumer.getPrefetchCount(), consumer.isAckRequired(),
                    consumer.isActive());
            ChannelDetails place = consumer.getChannelDetails();
            ChannelInfo channel = await(
                    () -> client.getChannel(place.getName()), it -> it.getConsumerCount() > 0);
            say("channel", channel.getNumber(), channel.getUser(),
                    client.getChannels(place.getConnectionName()).size());
            ConnectionInfo connection =
                    await(()
                                    -> client.getConnection(place.getConnectionName()),
                            it -> it.getProtocol() != null);
            say("connection", connection.getProtocol(),
                    connection.getClientProperties().getProduct());
            say("listed",
                    sorted(client.getConnections(), it -> it.getName())
                            .contains(connection.getName()),
                    sorted(client.getConnectionsOfUser("guest"), it -> it.getName())
                            .contains(connection.getName()));
            client.closeConnection(connection.getName(), "moving");
        }
    }
