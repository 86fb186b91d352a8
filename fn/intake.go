package fn

import (
	"context"
	"encoding/binary"
	"math"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// The defaults of a Function's limits.
const (
	DefaultMaxRequestBytes = 4 << 20
	DefaultInFlightBytes   = 96 << 20
)

// window is how much of a request a client may send before the server asks for it. It is gRPC's least.
const window = 64 << 10

// sizeClasses are the largest request of each class. Each class has an equal part of the bytes in flight,
// so that small requests do not wait behind large ones.
var sizeClasses = [...]int64{window, 512 << 10, math.MaxInt64}

// An intake bounds the bytes of the requests that are in memory, by leaving the others with their callers.
type intake struct {
	maxRequest, perClass int64
	room                 [len(sizeClasses)]*semaphore.Weighted
	onWait               func() (end func())
}

func newIntake(maxRequest, inFlight int64, onWait func() (end func())) *intake {
	in := &intake{maxRequest: maxRequest, perClass: inFlight / int64(len(sizeClasses)), onWait: onWait}
	for i := range in.room {
		in.room[i] = semaphore.NewWeighted(in.perClass)
	}
	return in
}

// A messageReader is gRPC's own stream. Its RecvMsg tells a message's length only after reading all of it.
type messageReader interface {
	ReadMessageHeader([]byte) error
	Read(n int) (mem.BufferSlice, error)
}

// receive waits until there is room for a call's request, and reads it. release gives the room back.
func (in *intake) receive(ctx context.Context) (request []byte, release func(), err error) {
	stream, ok := grpc.ServerTransportStreamFromContext(ctx).(messageReader)
	if !ok {
		return nil, nil, status.Error(codes.Internal, "function-cuegraph was built with a version of gRPC that it cannot read requests from")
	}
	var header [5]byte // Whether the message is compressed, and its length.
	if err := stream.ReadMessageHeader(header[:]); err != nil {
		return nil, nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	switch {
	case header[0] != 0:
		return nil, nil, status.Error(codes.Unimplemented, "the function takes no compressed requests")
	case size > in.maxRequest:
		return nil, nil, status.Errorf(codes.ResourceExhausted, "grpc: received message larger than max (%d vs. %d); raise the function's --max-recv-message-size", size, in.maxRequest)
	}

	if release, err = in.reserve(ctx, size); err != nil {
		return nil, nil, status.FromContextError(err).Err()
	}
	parts, err := stream.Read(int(size))
	if err != nil {
		release()
		return nil, nil, err
	}
	defer parts.Free()
	return parts.Materialize(), release, nil
}

func (in *intake) reserve(ctx context.Context, size int64) (release func(), err error) {
	class := 0
	for size > sizeClasses[class] {
		class++
	}
	room, weight := in.room[class], min(size, in.perClass) // A larger request has its class to itself.
	if !room.TryAcquire(weight) {
		if in.onWait != nil {
			defer in.onWait()()
		}
		if err := room.Acquire(ctx, weight); err != nil {
			return nil, err
		}
	}
	return func() { room.Release(weight) }, nil
}
