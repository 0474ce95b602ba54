package site

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/transitdb/transit/internal/localstack/process"
)

// Relay is the network in front of one server. Its address stays while the server comes and goes.
type Relay struct {
	listener net.Listener
	target   atomic.Pointer[string]
	latency  atomic.Int64
	// flowing is write-locked while the relay stalls.
	flowing sync.RWMutex
	// open holds each *net.TCPConn, on either side.
	open sync.Map
}

func newRelay(ctx context.Context) (*Relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", process.LoopbackAddress(0))
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener}
	r.leadTo("")
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.connect(ctx, client)
		}
	}()
	return r, nil
}

// Address is the host:port that clients dial.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// leadTo sends new connections to an address, or with none, nowhere.
func (r *Relay) leadTo(address string) { r.target.Store(&address) }

// Cut resets every open connection.
func (r *Relay) Cut() {
	for conn := range r.open.Range {
		if tcp, ok := conn.(*net.TCPConn); ok {
			_, _ = tcp.SetLinger(0), tcp.Close() // Either fails only if it has just closed.
		}
	}
}

// Slow delays all data, in each direction.
func (r *Relay) Slow(latency time.Duration) { r.latency.Store(int64(latency)) }

// Stall lets nothing through, and tells neither side, until resume is called.
func (r *Relay) Stall() (resume func()) {
	r.flowing.Lock()
	return r.flowing.Unlock
}

func (r *Relay) close() error {
	defer r.Cut()
	return r.listener.Close()
}

func (r *Relay) connect(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", *r.target.Load())
	if err != nil {
		return
	}
	go r.carry(client, server)
	r.carry(server, client)
}

func (r *Relay) carry(to, from net.Conn) {
	r.open.Store(from, nil)
	defer r.open.Delete(from)
	defer to.Close()
	_, _ = io.Copy(wire{r, to}, struct{ io.Reader }{from}) // A broken connection is the point.
}

// wire is a connection with the relay's faults.
type wire struct {
	relay *Relay
	conn  net.Conn
}

func (w wire) Write(data []byte) (int, error) {
	w.relay.flowing.RLock()
	time.Sleep(time.Duration(w.relay.latency.Load()))
	w.relay.flowing.RUnlock()
	return w.conn.Write(data)
}
