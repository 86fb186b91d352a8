//go:build bench && linux

// Package bench measures the figures in docs/performance.md. It prints them, and fails only if a
// response is wrong.
package bench

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	function "github.com/crossplane/function-sdk-go"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/proto"

	"github.com/functioncuegraph/function-cuegraph/test/harness"
)

const floorVariable = "BENCH_FLOOR_RESPONSE"

func TestMain(m *testing.M) {
	if path := os.Getenv(floorVariable); path != "" {
		log.Fatal(serveFloor(path, os.Args[1]))
	}
	harness.Main(m)
}

// A floor is the least that a function made with function-sdk-go can do: return a ready-made response.
type floor struct {
	fnv1.UnimplementedFunctionRunnerServiceServer
	response fnv1.RunFunctionResponse
}

func (f *floor) RunFunction(context.Context, *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	return &f.response, nil
}

func serveFloor(responsePath, address string) error {
	data, err := os.ReadFile(responsePath)
	if err != nil {
		return err
	}
	f := &floor{}
	if err := proto.Unmarshal(data, &f.response); err != nil {
		return err
	}
	fmt.Printf(`{"msg": "serving", "address": %q}`+"\n", address)
	return function.Serve(f, function.Listen("tcp", address), function.Insecure(true), function.WithMetricsServer(""))
}

// startFloor runs a floor in a process of its own, like the server.
func startFloor(t *testing.T, response *fnv1.RunFunctionResponse) *harness.Server {
	data, err := proto.Marshal(response)
	if err != nil {
		t.Fatal(err)
	}
	dir, address := t.TempDir(), harness.FreeAddress(t)
	harness.WriteFiles(t, dir, map[string]string{"response": string(data)})
	cmd := exec.Command(os.Args[0], address)
	cmd.Env = append(os.Environ(), floorVariable+"="+filepath.Join(dir, "response"))
	s := harness.StartCommand(t, cmd)
	harness.AwaitListening(t, address)
	return s
}
