package main

import (
	"encoding/json"
	"errors"
	"net/url"

	"github.com/spf13/cobra"
	"github.com/valyala/fasthttp"

	"github.com/salesrank/salesrank/client"
	"github.com/salesrank/salesrank/internal/message"
	"github.com/salesrank/salesrank/sidecar"
)

// printRoute prints what a sidecar would answer, by asking one. That is how
// --json stays the same as the HTTP API.
func printRoute(cmd *cobra.Command, c *client.Client, path string, query url.Values) error {
	server, err := sidecar.New(c, sidecar.Options{PageCache: new(int64(0))})
	if err != nil {
		return err
	}
	defer server.Close()

	var call fasthttp.RequestCtx
	call.Request.SetRequestURI(path + "?" + query.Encode())
	server.Handle(&call)
	code := call.Response.StatusCode()
	if code == fasthttp.StatusOK {
		return call.Response.BodyWriteTo(cmd.OutOrStdout())
	}
	var answer struct{ Error string }
	if err := json.Unmarshal(call.Response.Body(), &answer); err != nil {
		return err
	}
	if code == fasthttp.StatusBadRequest {
		return message.Usagef("%s", answer.Error)
	}
	return errors.New(answer.Error)
}
