package api

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"sync"

	"go.uber.org/zap"
)

// WithTLS makes a listener speak HTTPS. A certificate that is renewed in its files needs no restart.
// HTTP/2 is not offered: an upload over it costs the server a third more CPU, and the sender twice as much.
func WithTLS(listener net.Listener, certificateFile, keyFile string, log *zap.Logger) (net.Listener, error) {
	pair := &keyPair{certificateFile: certificateFile, keyFile: keyFile}
	if _, err := pair.load(); err != nil {
		return nil, fmt.Errorf("TLS certificate and key: %w", err)
	}
	return tls.NewListener(listener, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := pair.load()
			if err != nil {
				log.Warn("could not read the TLS certificate and key; the earlier ones are served", zap.Error(err))
			}
			return certificate, nil
		},
	}), nil
}

type keyPair struct {
	certificateFile, keyFile string

	mu sync.Mutex
	// parsed is the last good pair, and text its certificate as it was read.
	parsed *tls.Certificate
	text   []byte
}

// load reads two small files, which costs far less than the handshake that asks for it.
// It gives the last good pair beside any error, since a renewal replaces the files one at a time.
func (p *keyPair) load() (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text, certificateErr := os.ReadFile(p.certificateFile)
	key, keyErr := os.ReadFile(p.keyFile)
	if err := cmp.Or(certificateErr, keyErr); err != nil || (p.parsed != nil && bytes.Equal(text, p.text)) {
		return p.parsed, err
	}
	parsed, err := tls.X509KeyPair(text, key)
	if err == nil {
		p.parsed, p.text = &parsed, text
	}
	return p.parsed, err
}
