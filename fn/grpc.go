package fn

import (
	"cmp"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	fnv1beta1 "github.com/crossplane/function-sdk-go/proto/v1beta1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// NewServer returns a gRPC server that serves f under both versions of the protocol, whose messages
// are the same. Other services can be registered with it as usual.
func NewServer(f *Function, options ...grpc.ServerOption) *grpc.Server {
	// Each open call holds up to a window of its request. Further calls wait in the client.
	const maxCallsPerConnection = 1024
	server := grpc.NewServer(append(options,
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name)}),
		grpc.MaxConcurrentStreams(maxCallsPerConnection),
		// These keep their grown stacks from call to call. When all are busy, a call gets a goroutine of its own.
		grpc.NumStreamWorkers(4),
		grpc.StaticStreamWindowSize(window),
		// gRPC refills this one as bytes arrive, so it bounds nothing, and a small one would only be slow.
		grpc.StaticConnWindowSize(16<<20),
	)...)
	in := newIntake(cmp.Or(f.MaxRequestBytes, DefaultMaxRequestBytes), cmp.Or(f.InFlightBytes, DefaultInFlightBytes), f.OnWait)
	for _, service := range []grpc.ServiceDesc{fnv1.FunctionRunnerService_ServiceDesc, fnv1beta1.FunctionRunnerService_ServiceDesc} {
		// gRPC would read a unary method's request before it calls the handler. The client sees no difference.
		service.Methods = nil
		service.Streams = []grpc.StreamDesc{{StreamName: "RunFunction", Handler: func(_ any, stream grpc.ServerStream) error { return f.handle(in, stream) }}}
		server.RegisterService(&service, nil)
	}
	return server
}

func (f *Function) handle(in *intake, stream grpc.ServerStream) error {
	request, release, err := in.receive(stream.Context())
	if err != nil {
		return err
	}
	defer release()
	response, err := f.run(stream.Context(), request)
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	return stream.SendMsg(encoded(response))
}

// encoded is a message that the codec leaves as it is.
type encoded []byte

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if message, ok := v.(encoded); ok {
		return mem.BufferSlice{mem.SliceBuffer(message)}, nil
	}
	return c.CodecV2.Marshal(v)
}
