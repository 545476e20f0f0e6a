package stack

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const plaintext = "PLAINTEXT"

// KafkaOptions describe a KRaft cluster. The zero value is one broker with one plain listener.
type KafkaOptions struct {
	// Brokers is 1 or 3. Each is also a controller, and topics are replicated to all.
	Brokers int
	// Props are added to each broker's settings. Groups form without the initial delay unless it is set here.
	Props Props
	// Listeners are opened beside the plain one.
	Listeners []Listener
	// FormatArgs go to the storage tool: --add-scram, for example.
	FormatArgs []string
	// Benchmark runs the JVM as Kafka ships it, in place of one that starts cheaply.
	Benchmark bool
}

// Listener is a further port on each broker.
type Listener struct {
	// Name is in capitals, such as "MTLS".
	Name string
	// Protocol is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
	Protocol string
	// Proxied advertises a [Proxy] in front of the port, so that its clients alone can be cut off.
	Proxied bool
}

// Kafka is a running cluster.
type Kafka struct {
	// Addr is the bootstrap.servers of the plain listener.
	Addr    string
	Brokers []*Broker
	Admin   *kadm.Client

	addrs   map[string][]string
	proxies map[string][]*Proxy
}

// Broker is one member of the cluster.
type Broker struct {
	*Process
	ID int32
}

// StartKafka starts a cluster and waits until every broker serves.
func StartKafka(t T, opts KafkaOptions) *Kafka {
	t.Helper()
	count := max(opts.Brokers, 1)
	k := &Kafka{addrs: map[string][]string{}, proxies: map[string][]*Proxy{}}
	var controllers, voters []string
	for id := range count {
		controllers = append(controllers, FreeAddr(t))
		voters = append(voters, fmt.Sprintf("%d@%s", id, controllers[id]))
	}
	replicas, inSync := strconv.Itoa(count), strconv.Itoa(count/2+1)
	for id := range count {
		file := writeProperties(t, Merge(k.listen(t, controllers[id], opts.Listeners), Props{
			"process.roles":                            "broker,controller",
			"node.id":                                  strconv.Itoa(id),
			"controller.quorum.voters":                 strings.Join(voters, ","),
			"log.dirs":                                 t.TempDir(),
			"default.replication.factor":               replicas,
			"min.insync.replicas":                      inSync,
			"offsets.topic.replication.factor":         replicas,
			"offsets.topic.num.partitions":             "1",
			"transaction.state.log.replication.factor": replicas,
			"transaction.state.log.min.isr":            inSync,
			"transaction.state.log.num.partitions":     "1",
			"group.initial.rebalance.delay.ms":         "0",
			"log.cleaner.dedupe.buffer.size":           "8388608",
		}, opts.Props))
		format := []string{"format", "--cluster-id", "bWlsbHJhY2UtZTJlLWthZg", "--config", file}
		Output(t, Java(t, []string{KafkaJars(t)}, "kafka.tools.StorageTool", append(format, opts.FormatArgs...)...))

		cmd := kafkaServer(t, opts.Benchmark, []string{"-Xms1g", "-Xmx1g"}, "kafka.Kafka", file)
		broker := &Broker{ID: int32(id)}
		broker.Process = newProcess(t, fmt.Sprintf("broker %d", id), cmd, func() error { return k.serves(broker.ID) })
		broker.Launch(t)
		k.Brokers = append(k.Brokers, broker)
	}
	k.Addr = k.Bootstrap(plaintext)
	k.Admin = kadm.NewClient(k.Client(t))
	for _, broker := range k.Brokers {
		broker.WaitReady(t)
	}
	return k
}

// listen chooses one broker's ports and returns the settings that open them.
func (k *Kafka) listen(t T, controller string, extra []Listener) Props {
	t.Helper()
	bound, protocols := []string{"CONTROLLER://" + controller}, []string{"CONTROLLER:" + plaintext}
	var advertised []string
	for _, listener := range append([]Listener{{Name: plaintext, Protocol: plaintext}}, extra...) {
		addr := FreeAddr(t)
		bound = append(bound, listener.Name+"://"+addr)
		if listener.Proxied {
			proxy := StartProxy(t, addr)
			k.proxies[listener.Name] = append(k.proxies[listener.Name], proxy)
			addr = proxy.Addr
		}
		k.addrs[listener.Name] = append(k.addrs[listener.Name], addr)
		advertised = append(advertised, listener.Name+"://"+addr)
		protocols = append(protocols, listener.Name+":"+listener.Protocol)
	}
	return Props{
		"listeners":                      strings.Join(bound, ","),
		"advertised.listeners":           strings.Join(advertised, ","),
		"listener.security.protocol.map": strings.Join(protocols, ","),
		"controller.listener.names":      "CONTROLLER",
		"inter.broker.listener.name":     plaintext,
	}
}

// serves returns nil once the broker lists itself as a member of the cluster.
func (k *Kafka) serves(id int32) error {
	addr := k.addrs[plaintext][id]
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err != nil {
		return err
	}
	for _, broker := range metadata.Brokers {
		if net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))) == addr {
			return nil
		}
	}
	return fmt.Errorf("%s has not joined the cluster", addr)
}

// Bootstrap returns the bootstrap.servers of a listener.
func (k *Kafka) Bootstrap(listener string) string { return strings.Join(k.addrs[listener], ",") }

// Proxies returns the proxies of a listener, one for each broker.
func (k *Kafka) Proxies(listener string) []*Proxy { return k.proxies[listener] }

// Client returns a client of the plain listener that is closed when t ends.
func (k *Kafka) Client(t T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client := k.newClient(t, opts...)
	t.Cleanup(client.Close)
	return client
}

func (k *Kafka) newClient(t T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(k.addrs[plaintext]...),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.UnknownTopicRetries(-1),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
	}, opts...)...)
	Check(t, err)
	return client
}
