package web

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"dsfs/internal/base/fault"
	"dsfs/internal/store"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

var (
	large    = storetest.Content(2, 2*maxMeasured)
	noLength = webtest.Quirks{IgnoreRange: true, NoLength: true, Validators: webtest.NoValidators}
)

func TestALargeObjectWithNoLengthIsReadToItsTrueEnd(t *testing.T) {
	for _, noChunks := range []bool{false, true} {
		server := webtest.New(t)
		quirks := noLength
		quirks.NoChunks = noChunks
		server.SetQuirks(quirks)
		s := connect(t)
		object := storetest.Stat(t, s, server.Set("x", large))
		if object.Size != store.UnknownSize {
			t.Fatalf("it was measured: %+v", object)
		}
		server.FailNth(1, webtest.Cut)
		got, err := storetest.Read(t, s, object, 0, store.UnknownSize)
		if err != nil || !bytes.Equal(got, large) {
			t.Errorf("%+v: got %d bytes, %v", quirks, len(got), err)
		}
	}
}

func TestAnUnsizedObjectIsNotResumedInAnotherVersion(t *testing.T) {
	server := webtest.New(t)
	server.SetQuirks(noLength)
	s := connect(t)
	object := storetest.Stat(t, s, server.Set("x", large))
	server.SetHook(func(w http.ResponseWriter, _ *http.Request) bool {
		server.SetHook(nil)
		server.Set("x", storetest.Content(3, len(large)))
		_, _ = w.Write(large[:maxMeasured])
		panic(http.ErrAbortHandler)
	})
	_, err := storetest.Read(t, s, object, 0, store.UnknownSize)
	storetest.WantError(t, err, fault.ErrChanged)
}

func TestHeadNeverOutweighsGet(t *testing.T) {
	falseTag := func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodHead {
			w.Header().Set("ETag", `"other"`)
			w.Header().Set("Accept-Ranges", "bytes")
			w.Header().Set("Content-Length", "100000")
		}
		return r.Method == http.MethodHead
	}
	noLengthForGet := func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodHead {
			w.Header().Set("Content-Length", "20")
		} else {
			_, _ = io.Copy(w, bytes.NewReader(content))
		}
		return true
	}
	for _, c := range []struct {
		quirks webtest.Quirks
		hook   webtest.Hook
	}{
		{quirks: webtest.Quirks{FalseHead: true}},
		{quirks: webtest.Quirks{FalseHead: true, Validators: webtest.LastModified}},
		{quirks: webtest.Quirks{FalseHead: true, IgnoreRange: true, Validators: webtest.NoValidators}},
		{quirks: webtest.Quirks{FalseHead: true, IgnoreRange: true}},
		{quirks: webtest.Quirks{FalseHead: true, IgnoreRange: true, Validators: webtest.LastModified}},
		{hook: falseTag},
		{hook: noLengthForGet},
	} {
		server, url := serve(t, c.hook)
		server.SetQuirks(c.quirks)
		storetest.WantObject(t, connect(t), url, content)
		storetest.WantStatOpen(t, connect(t), url, content, 99)
	}
}

func TestALaterFalseHeadGivesNoFalseSize(t *testing.T) {
	server, url := serve(t, nil)
	s := connect(t)
	storetest.Stat(t, s, url)
	server.SetQuirks(webtest.Quirks{FalseHead: true})
	if got := storetest.Stat(t, s, server.Set("later", content)).Size; got != int64(len(content)) {
		t.Errorf("got size %d, want %d", got, len(content))
	}
}

func TestStatTakesOneRequest(t *testing.T) {
	for quirks, want := range map[*webtest.Quirks]int64{
		{}:                                 3,
		{Validators: webtest.LastModified}: 3,
		{IgnoreRange: true}:                3,
		// The first 206 is compared with a whole reply.
		{Validators: webtest.WeakETag}:     4,
		{Validators: webtest.NoValidators}: 4,
	} {
		server := webtest.New(t)
		server.SetQuirks(*quirks)
		s := connect(t)
		for _, name := range []string{"a", "b", "c"} {
			storetest.Stat(t, s, server.Set(name, content))
		}
		if server.Requests() != want {
			t.Errorf("%+v: got %d requests, want %d", *quirks, server.Requests(), want)
		}
	}
}
