//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// realServer is a database or a broker that a test runs on loopback, in a folder of its own.
type realServer struct {
	t       testing.TB
	dir     string
	port    string
	command []string
	env     []string
	ready   func() bool
	cmd     *exec.Cmd
	log     output
}

var portsTried, portOffset = new(atomic.Int64), rand.Int64N(1000)

// freePort gives none twice. It lies below the range that the system hands out, so that it is not taken before its program listens.
func freePort(t testing.TB) string {
	t.Helper()
	const firstPort, ports = 27000, 1000
	for range ports {
		port := fmt.Sprint(firstPort + (portOffset+portsTried.Add(1))%ports)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatalf("none of the %d ports from %d is free", ports, firstPort)
	return ""
}

// newServer skips the test unless the program is installed, on the PATH or where Debian puts it.
func newServer(t testing.TB, program, debianPackage string) *realServer {
	t.Helper()
	path, err := exec.LookPath(program)
	for _, folder := range []string{"/usr/sbin", "/usr/lib/postgresql/*/bin"} {
		if found, _ := filepath.Glob(filepath.Join(folder, program)); err != nil && len(found) > 0 {
			path, err = found[len(found)-1], nil
		}
	}
	if err != nil {
		t.Skipf("%s is not installed; it is in the package %s", program, debianPackage)
	}
	dir, err := os.MkdirTemp("", "tidegate-server") // t.TempDir is closed to other users
	if err != nil {
		t.Fatal(err)
	}
	s := &realServer{t: t, dir: dir, port: freePort(t), command: []string{path}}
	if os.Getuid() == 0 {
		_ = os.Chown(dir, nobody, nobody) // the server reports it
	}
	t.Cleanup(func() {
		s.stop(syscall.SIGKILL)
		_ = os.RemoveAll(dir)
	})
	return s
}

// nobody runs the servers for root, whom most of them refuse.
const nobody = 65534

func (s *realServer) addr() string { return "127.0.0.1:" + s.port }

func (s *realServer) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(strings.NewReplacer("$DIR", s.dir, "$PORT", s.port).Replace(text)), 0o644); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *realServer) prepare(command ...string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append(os.Environ(), s.env...), &s.log, &s.log
	if cmd.SysProcAttr = (&syscall.SysProcAttr{Setpgid: true}); os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (s *realServer) start(arguments ...string) *realServer {
	s.t.Helper()
	s.command = append(s.command, arguments...)
	s.cmd = s.prepare(s.command...)
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer func() {
		if !s.ready() {
			s.t.Log(s.log.String())
		}
	}()
	eventually(s.t, "the server answers", s.ready)
	return s
}

func (s *realServer) stop(signal syscall.Signal) {
	if s.cmd != nil {
		_ = syscall.Kill(-s.cmd.Process.Pid, signal)
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

func (s *realServer) call(method, path, body string) (answer string, ok bool) {
	request, _ := http.NewRequest(method, "http://"+s.addr()+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error(), false
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(text)), response.StatusCode/100 == 2
}

func (s *realServer) mustCall(method, path, body string) string {
	s.t.Helper()
	answer, ok := s.call(method, path, body)
	if !ok {
		s.t.Fatalf("%s %.100s: %s", path, body, answer)
	}
	return answer
}

func (s *realServer) answering(path string) *realServer {
	s.ready = func() bool {
		_, ok := s.call("GET", path, "")
		return ok
	}
	return s
}

func startClickHouse(t testing.TB) *realServer {
	s := newServer(t, "clickhouse-server", "clickhouse-server")
	s.write("users.xml", `<yandex><profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users></yandex>`)
	return s.answering("/ping").start("--config-file=" + s.write("config.xml", `<yandex>
		<listen_host>127.0.0.1</listen_host><http_port>$PORT</http_port><keep_alive_timeout>1</keep_alive_timeout><timezone>UTC</timezone>
		<path>$DIR/data/</path><users_config>users.xml</users_config><mark_cache_size>100000000</mark_cache_size>
		<logger><level>warning</level><console>1</console></logger></yandex>`))
}

func startPostgres(t testing.TB) *realServer {
	s := newServer(t, "postgres", "postgresql")
	if err := s.prepare(filepath.Join(filepath.Dir(s.command[0]), "initdb"), "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "data").Run(); err != nil {
		t.Fatal(err, s.log.String())
	}
	s.ready = func() bool {
		_, err := s.sql("SELECT 1")
		return err == nil
	}
	return s.start("-D", "data", "-p", s.port, "-h", "127.0.0.1", "-k", "")
}

func (s *realServer) postgresURL() string { return "postgres://postgres@" + s.addr() + "/postgres" }

// sql gives PostgreSQL's rows, with their cells between bars.
func (s *realServer) sql(text string) (string, error) {
	conn, err := pgconn.Connect(s.t.Context(), s.postgresURL()+"?timezone=UTC")
	if err != nil {
		return "", err
	}
	defer conn.Close(s.t.Context())
	results, err := conn.Exec(s.t.Context(), text).ReadAll()
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
	}
	return strings.Join(lines, "\n"), err
}

func (s *realServer) mustSQL(text string) string {
	s.t.Helper()
	rows, err := s.sql(text)
	if err != nil {
		s.t.Fatal(err)
	}
	return rows
}

func startInflux(t testing.TB) *realServer {
	s := newServer(t, "influxd", "influxdb")
	return s.answering("/ping").start("-config", s.write("config", fmt.Sprintf(`reporting-enabled = false
		bind-address = "127.0.0.1:%s"
		meta = {dir = "$DIR/meta"}
		data = {dir = "$DIR/data", wal-dir = "$DIR/wal"}
		monitor = {store-enabled = false}
		http = {bind-address = "127.0.0.1:$PORT", log-enabled = false}`, freePort(t))))
}

func startVictoria(t testing.TB) *realServer {
	s := newServer(t, "victoria-metrics", "victoria-metrics")
	return s.answering("/health").start("-httpListenAddr="+s.addr(), "-storageDataPath="+s.dir, "-retentionPeriod=100y")
}

func startMosquitto(t testing.TB, settings string) *realServer {
	s := newServer(t, "mosquitto", "mosquitto")
	s.ready = func() bool { return strings.HasSuffix(strings.TrimSpace(s.log.String()), "running") }
	return s.start("-c", s.write("config", "listener $PORT 127.0.0.1\nallow_anonymous true\n"+settings))
}

// startOpenSearch wants the program of an installation, whose folder has its config.
func startOpenSearch(t testing.TB) *realServer {
	s := newServer(t, "opensearch", "opensearch, of conda-forge")
	program, _ := filepath.EvalSymlinks(s.command[0])
	options, _ := os.ReadFile(filepath.Join(program, "../../config/jvm.options")) // the server reports it
	s.write("jvm.options", strings.ReplaceAll(string(options), "logs/", "$DIR/")+"\n-Xms512m\n-Xmx512m\n")
	s.write("log4j2.properties", "appender.out.type = Console\nappender.out.name = out\nrootLogger.level = warn\nrootLogger.appenderRef.out.ref = out\n")
	s.write("opensearch.yml", fmt.Sprintf(`{discovery.type: single-node, network.host: 127.0.0.1, http.port: $PORT, transport.port: %s,
  path.data: $DIR/data, path.logs: $DIR/logs, cluster.routing.allocation.disk.threshold_enabled: false}`, freePort(t)))
	s.command[0], s.env = program, []string{"OPENSEARCH_PATH_CONF=" + s.dir, "OPENSEARCH_TMPDIR=" + s.dir}
	return s.answering("/_cluster/health?wait_for_status=yellow").start()
}
