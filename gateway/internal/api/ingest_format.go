package api

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"mime"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/tidegate/tidegate/gateway/decode"
	"github.com/tidegate/tidegate/gateway/internal/intake"
	"github.com/tidegate/tidegate/gateway/stats"
)

// requestFormat takes the format from the query, else from Content-Type, else from the stream.
func requestFormat(ctx *fasthttp.RequestCtx, to *intake.Target) (format decode.Format, noHeader bool, err error) {
	noHeader = to.NoHeader
	if len(ctx.URI().QueryString()) > 0 {
		query := ctx.QueryArgs()
		if format, err = decode.ParseFormat(string(query.Peek("format"))); err != nil {
			return "", false, err
		}
		if query.Has("no-header") {
			if noHeader, err = strconv.ParseBool(cmp.Or(string(query.Peek("no-header")), "true")); err != nil {
				return "", false, errors.New("?no-header takes true, false or no value")
			}
		}
	}
	declared, err := formatOfType(ctx.Request.Header.ContentType())
	return cmp.Or(format, declared, to.Format, decode.FormatJSON), noHeader, err
}

// formatOfType gives no format for text/plain and form data, which clients put on anything.
func formatOfType(contentType []byte) (decode.Format, error) {
	mediaType, _, _ := bytes.Cut(contentType, []byte(";"))
	mediaType = bytes.TrimSpace(mediaType)
	endsIn := func(end string) bool {
		return len(mediaType) >= len(end) && bytes.EqualFold(mediaType[len(mediaType)-len(end):], []byte(end))
	}
	switch {
	case endsIn("json"), endsIn("jsonl"), endsIn("jsonlines"):
		return decode.FormatJSON, nil
	case endsIn("csv"):
		return decode.FormatCSV, nil
	case endsIn("/tab-separated-values"), endsIn("/tsv"):
		return decode.FormatTSV, nil
	case endsIn("msgpack"):
		return "", intake.ErrMessagePack
	}
	return "", nil
}

// charsetOf is the charset that a request declares, if that may be other than UTF-8.
func charsetOf(ctx *fasthttp.RequestCtx) string {
	_, parameters, _ := bytes.Cut(ctx.Request.Header.ContentType(), []byte(";"))
	if len(parameters) == 0 || bytes.EqualFold(bytes.TrimSpace(parameters), []byte("charset=utf-8")) {
		return ""
	}
	_, named, _ := mime.ParseMediaType("text/plain;" + string(parameters)) // broken parameters declare nothing
	return named["charset"]
}

// emptyReceipt is the answer to a body that held no record.
type emptyReceipt struct {
	stats.Receipt
	Hint string `json:"hint"`
}

func formatHint(format decode.Format) string {
	return fmt.Sprintf("the body was read as %s; if it is something else, add ?format= with %s", format, decode.Formats)
}
