//go:build spark

package spark_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/salesrank/salesrank/builder/internal/spark"
)

// startCluster starts a standalone master and two workers on loopback.
func startCluster(t *testing.T) spark.Cluster {
	sparkClass, err := spark.Program("spark-class")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	onLoopback(t)
	t.Setenv("SPARK_DAEMON_MEMORY", "256m")
	t.Setenv("SPARK_MASTER_OPTS", "-Dspark.master.rest.enabled=false")
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") // halves the cost of a short run
	start := func(class string, args ...string) {
		cmd := exec.CommandContext(t.Context(), sparkClass, slices.Concat([]string{"org.apache.spark.deploy." + class, "--host", "127.0.0.1"}, args)...)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		cmd.WaitDelay = 20 * time.Second
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	port, webPort := freePort(t), freePort(t)
	master := "spark://127.0.0.1:" + port
	start("master.Master", "--port", port, "--webui-port", webPort)
	for _, name := range []string{"a", "b"} {
		start("worker.Worker", "--webui-port", "0", "--cores", "1", "--memory", "1g", "--work-dir", filepath.Join(dir, name), master)
	}
	for deadline := time.Now().Add(5 * time.Minute); aliveWorkers(t.Context(), webPort) < 2; time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the workers did not join the master")
		}
	}
	return spark.Cluster{Master: master, Settings: []string{
		"spark.ui.enabled=false", "spark.driver.host=127.0.0.1", "spark.executor.memory=600m",
		"spark.cores.max=2", "spark.scheduler.minRegisteredResourcesRatio=1", "spark.locality.wait=0",
	}}
}

func onLoopback(t testing.TB) {
	t.Setenv("SPARK_LOCAL_IP", "127.0.0.1")
	t.Setenv("SPARK_LOCAL_HOSTNAME", "localhost")
	t.Setenv("LC_ALL", "C.UTF-8")
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func aliveWorkers(ctx context.Context, webPort string) int {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+webPort+"/json/", nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var status struct{ AliveWorkers int }
	_ = json.NewDecoder(response.Body).Decode(&status) // none are alive in a page that is not ready
	return status.AliveWorkers
}

// withEventLog makes Spark record its tasks in dir.
func withEventLog(cluster spark.Cluster, dir string) spark.Cluster {
	cluster.Settings = append(slices.Clone(cluster.Settings), "spark.eventLog.enabled=true", "spark.eventLog.dir=file:"+dir,
		"spark.eventLog.compress=false", "spark.eventLog.rolling.enabled=false")
	return cluster
}

// checkSkew reads Spark's own task metrics. In each stage that follows a shuffle
// and handles at least rows rows, no task may have more than twice its share.
func checkSkew(t testing.TB, dir string, partitions int, rows int64) (executors int) {
	logs, _ := filepath.Glob(filepath.Join(dir, "[al]*-*"))
	if len(logs) != 1 {
		t.Fatalf("event logs: %v", logs)
	}
	f, err := os.Open(logs[0])
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	type load struct{ total, most int64 }
	loads, names, hosts := map[string]load{}, []string{}, map[string]bool{}
	lines := bufio.NewScanner(f)
	for lines.Buffer(nil, 1<<28); lines.Scan(); {
		var event struct {
			Event string
			Stage int `json:"Stage ID"`
			Info  struct {
				Executor string `json:"Executor ID"`
			} `json:"Task Info"`
			Metrics struct {
				Shuffle struct {
					Records int64 `json:"Total Records Read"`
				} `json:"Shuffle Read Metrics"`
				Output struct {
					Records int64 `json:"Records Written"`
				} `json:"Output Metrics"`
			} `json:"Task Metrics"`
		}
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
			t.Fatal(err)
		}
		if event.Event != "SparkListenerTaskEnd" {
			continue
		}
		hosts[event.Info.Executor] = true
		for verb, n := range map[string]int64{"read": event.Metrics.Shuffle.Records, "wrote": event.Metrics.Output.Records} {
			name := fmt.Sprintf("stage %2d %s", event.Stage, verb)
			loads[name] = load{loads[name].total + n, max(loads[name].most, n)}
			if loads[name].total >= rows && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range names {
		ratio := float64(loads[name].most) * float64(partitions) / float64(loads[name].total)
		report := t.Logf
		if ratio > 2 {
			report = t.Errorf
		}
		report("%s %d rows; the largest task had %.2f times its share", name, loads[name].total, ratio)
	}
	if len(names) < 6 { // scores, ranges and lists are each read and written
		t.Errorf("the event log has only these large stages: %v", names)
	}
	return len(hosts)
}
