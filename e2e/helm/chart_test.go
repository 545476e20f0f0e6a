//go:build e2e

package helm_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

const anyKafka = "kafka: {bootstrapServers: kafka:9092}"

// apply installs or upgrades a release whose pods never run, and so without the Job.
func (r *release) apply(values ...string) {
	r.t.Helper()
	stack.Output(r.t, r.helm(values, "upgrade", "--install", "--no-hooks", name, chart))
}

func TestGeneratedCredentialsDifferByReleaseAndSurviveAnUpgrade(t *testing.T) {
	t.Parallel()
	r, other := newRelease(t), newRelease(t)
	r.apply(anyKafka)
	other.apply(anyKafka)
	before := r.secret(name + "-auth")
	for key, value := range other.secret(name + "-auth") {
		if len(value) < 32 || value == before[key] {
			t.Errorf("two releases have %s %q and %q", key, value, before[key])
		}
	}
	const line = "platform:group:admin"
	r.apply(anyKafka, "auth: {credentials: ['"+line+"']}")
	before["credentials"] += "\n" + line
	if after := r.secret(name + "-auth"); len(after) != 4 || !maps.Equal(after, before) {
		t.Errorf("the upgrade turned %q into %q", before, after)
	}
	if generation := r.deployment().Metadata.Generation; generation != 1 {
		t.Errorf("a new login took the Deployment to generation %d", generation)
	}
}

func TestWithAnExistingSecretEachRenderingIsTheSame(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	render := func() string {
		return stack.Output(t, r.helm([]string{stack.Example(t, "helm/production.yaml"), stack.Example(t, "helm/connectors.yaml")}, "template", name, chart))
	}
	if first, second := render(), render(); first != second || !strings.Contains(first, "orders.json") {
		t.Errorf("first:\n%s\nsecond:\n%s", first, second)
	}
}

func TestBrokersMayBeAList(t *testing.T) {
	t.Parallel()
	rendered := stack.Output(t, newRelease(t).helm(nil, "template", name, chart, "--set", "kafka.bootstrapServers={a:9092,b:9092}"))
	if !strings.Contains(rendered, "bootstrap.servers=a:9092,b:9092\n") {
		t.Error(rendered)
	}
}

func TestEveryOptionalObjectIsAcceptedAndScalersOwnTheReplicas(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	const behavior = "behavior: {scaleDown: {stabilizationWindowSeconds: 600}}"
	values := []string{stack.Example(t, "helm/production.yaml"), `
image: {digest: "sha256:` + strings.Repeat("0", 64) + `", pullSecrets: [pull]}
networkPolicy: {egress: [{ports: [{port: 9093}]}]}
serviceAccount: {annotations: {a: b}}
service: {annotations: {a: b}}
deploymentAnnotations: {a: b}
podAnnotations: {a: b}
podLabels: {a: b}
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
extraEnv: [{name: TZ, value: Asia/Tokyo}]
extraVolumes: [{name: files, emptyDir: {}}]
extraVolumeMounts: [{name: files, mountPath: /files}]`}

	r.apply(append(values, "hpa: {enabled: true, "+behavior+"}")...)
	stack.Check(t, found(t, r.path("autoscaling/v2", "horizontalpodautoscalers/"+name)))
	kubernetes.Must(t, http.MethodPatch, r.path("apps/v1", "deployments/"+name+"/scale"), object{"spec": object{"replicas": 5}})

	r.apply(append(values, "keda: {enabled: true, serverAddress: 'http://prometheus:9090', lagPerNode: 2000000, "+
		"triggerAuthentication: prometheus, authModes: bearer, "+behavior+"}")...)
	stack.Check(t, found(t, r.path("keda.sh/v1alpha1", "scaledobjects/"+name)))
	stack.Check(t, found(t, r.path("monitoring.coreos.com/v1", "servicemonitors/"+name)))
	stack.Check(t, found(t, r.path("networking.k8s.io/v1", "networkpolicies/"+name)))
	stack.Eventually(t, func() error {
		var budget struct {
			Status struct{ ExpectedPods, DesiredHealthy int }
		}
		r.get("policy/v1", "poddisruptionbudgets/"+name, &budget)
		if pods := len(r.pods()); pods != 5 || budget.Status.DesiredHealthy != 4 {
			return fmt.Errorf("%d pods were admitted, and the budget is %+v", pods, budget)
		}
		return nil
	})
}

func TestTheNamespacesOfTheseTestsRefuseALooserPod(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	r.apply(anyKafka, "securityContext: {allowPrivilegeEscalation: true}")
	stack.Eventually(t, func() error {
		if text := kubernetes.Must(t, http.MethodGet, r.path("apps/v1", "replicasets"), nil).Body; !strings.Contains(text, "violates PodSecurity") {
			return fmt.Errorf("no refusal in %s", text)
		}
		return nil
	})
}

func TestNullStandsForAnEmptyMapOrList(t *testing.T) {
	t.Parallel()
	const nulls = "{config: null, podLabels: null, connectors: null, kafka: {client: null}, auth: {credentials: null}}"
	stack.Output(t, newRelease(t).helm([]string{anyKafka, nulls}, "template", name, chart))
}

func TestMistakesInValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	stack.Output(t, r.helm([]string{anyKafka}, "lint", "--strict", chart))
	for values, want := range map[string]string{
		"kafka: {bootstrapServers: ''}":     "set kafka.bootstrapServers",
		"kafka: {bootstrapServers: kafka}":  "/kafka/bootstrapServers",
		"auth: null":                        "missing property 'auth'",
		"replicaCount: 2":                   "replicaCount",
		"replicas: many":                    "/replicas",
		"store: zookeeper":                  "/store",
		"store: etcd":                       "etcd.endpoints",
		"kafka: {tls: {caSecret: ca}}":      "kafka.tls.enabled",
		"kafka: {sasl: {mechanism: PLAIN}}": "kafka.sasl.secret",
		"config: {value: {converter: x}}":   "/config/value",
		"config: {a: 9007199254740993}":     "a in config has over 15 digits",
		"connectors: {a: {config: {connector.class: X, b: 1e30}}}": "put the number in quotes",
		"config: {group.id: x}":                                     "use groupId",
		"config: {ssl.key.password: x}":                             "ssl.key.password holds a secret",
		`config: {sasl.jaas.config: 'M password="x";'}`:             "sasl.jaas.config holds a secret",
		"connectors: {a: {connector.class: X}}":                     "/connectors/a",
		"connectors: {a: {config: {topics: t}}}":                    "connector.class",
		"connectors: {a/b: {config: {connector.class: X}}}":         "a/b",
		"{hpa: {enabled: true}, keda: {enabled: true}}":             "enable one",
		"hpa: {minReplicas: 20}":                                    "hpa.minReplicas",
		"keda: {enabled: true, serverAddress: 'http://p'}":          "serviceMonitor.enabled",
		"auth: {existingSecret: s, credentials: ['a:group:admin']}": "auth.credentials",
	} {
		if output, err := r.helm([]string{anyKafka, values}, "template", name, chart).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: want a refusal that names %s, got %v: %.300s", values, want, err, output)
		}
	}
}
