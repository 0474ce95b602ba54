package survey

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"mime/multipart"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/transitdb/transit/bench/rig"
	"github.com/transitdb/transit/client"
)

// needsAttention is the exit status of a command that did its work and found trouble, which the site is full of.
const needsAttention = 3

func (s *Site) command(e entry) (call, error) {
	return func(ctx context.Context) ([]byte, error) {
		output, err := s.Command(ctx, strings.Fields(e.ask)...)
		if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == needsAttention {
			err = nil
		}
		return output, err
	}, nil
}

// route takes a body that is JSON, or @ and the name of a file.
func (s *Site) route(e entry) (call, error) {
	method, address, _ := strings.Cut(e.ask, " ")
	target, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	request := client.Request{Method: method, Path: target.Path, Query: target.Query()}
	if name, isFile := strings.CutPrefix(e.body, "@"); isFile {
		content, err := os.ReadFile(s.Path(name))
		if err != nil {
			return nil, err
		}
		request.Body = bytes.NewReader(content)
	} else if e.body != "" {
		request.JSON = json.RawMessage(e.body)
	}
	return func(ctx context.Context) ([]byte, error) { return s.Client.Fetch(ctx, request) }, nil
}

// page takes a body that is a form, which may end in @ and the name of a file.
func (s *Site) page(e entry) (call, error) {
	method, address, _ := strings.Cut(e.ask, " ")
	contentType, body := rig.FormType, []byte(e.body)
	if fields, name, hasFile := strings.Cut(e.body, "@"); hasFile {
		var err error
		if contentType, body, err = s.formWithFile(fields, name); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) ([]byte, error) {
		return s.browser.Visit(ctx, method, address, contentType, body)
	}, nil
}

func (s *Site) formWithFile(query, name string) (contentType string, body []byte, err error) {
	fields, err := url.ParseQuery(query)
	if err != nil {
		return "", nil, err
	}
	content, err := os.ReadFile(s.Path(name))
	if err != nil {
		return "", nil, err
	}
	// Writing to memory cannot fail.
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	for field := range fields {
		_ = form.WriteField(field, fields.Get(field))
	}
	file, _ := form.CreateFormFile("file", name)
	_, _ = file.Write(content)
	_ = form.Close()
	return form.FormDataContentType(), buffer.Bytes(), nil
}
