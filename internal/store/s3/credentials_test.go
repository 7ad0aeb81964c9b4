package s3

import (
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"dsfs/internal/testkit/s3test"
	"dsfs/internal/testkit/storetest"
	"dsfs/internal/testkit/webtest"
)

func writeFile(t *testing.T, content []byte) string {
	path := t.TempDir() + "/file"
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// startMachine puts the test on an EC2 machine. The SDK's own retries are off,
// as their pauses take seconds.
func startMachine(t *testing.T, region string) s3test.Metadata {
	metadata := s3test.NewMetadata(t, region)
	storetest.Setenv(t, append(metadata.Env(), "AWS_MAX_ATTEMPTS=1")...)
	return metadata
}

func TestThrottledMetadataServiceIsAnOutage(t *testing.T) {
	for path, status := range map[string]int{"/api/token": 429, "/security-credentials/": 429, "/role": 503, "/document": 429} {
		server, url := start(t)
		server.SetAccess(s3test.Access{Private: true, Region: "eu-west-3"})
		startMachine(t, "eu-west-3").SetHook(webtest.Refuse(3, status, "", func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, path) }))
		if storetest.WantObject(t, connect(Config{}), url, content); server.Requests() != 2 {
			t.Errorf("%d to %s: %d requests, so not all went to the machine's region", status, path, server.Requests())
		}
	}
}

func TestMachineWithNoRoleIsAnonymous(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden} {
		_, url := start(t)
		startMachine(t, "").SetHook(webtest.Refuse(99, status, "", nil))
		storetest.WantObject(t, connect(Config{}), url, content)
	}
}

func TestThrottledCredentialServices(t *testing.T) {
	const keys = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>` + s3test.AccessKey +
		`</AccessKeyId><SecretAccessKey>x</SecretAccessKey><SessionToken>x</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`
	for _, c := range []struct {
		sts    bool
		status int
		code   string
		passes bool
	}{
		{true, 400, "Throttling", true},
		{true, 400, "IDPCommunicationError", true},
		{true, 502, "", true},
		{true, 400, "ExpiredTokenException", false},
		{true, 403, "AccessDenied", false},
		{false, 429, "", true},
		{false, 500, "", true},
		{false, 403, "", false},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			server, url := start(t)
			server.SetAccess(s3test.Access{Private: true})
			service := webtest.NewFront(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, map[bool]string{true: keys, false: s3test.RoleKeys}[c.sts])
			}))
			service.SetHook(webtest.Refuse(2, c.status, "<ErrorResponse><Error><Code>"+c.code+"</Code></Error></ErrorResponse>", nil))
			storetest.Setenv(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_MAX_ATTEMPTS=1", "AWS_REGION=us-east-1")
			if c.sts {
				storetest.Setenv(t, "AWS_ENDPOINT_URL_STS="+service.URL, "AWS_ROLE_ARN=arn:aws:iam::1:role/reader", "AWS_WEB_IDENTITY_TOKEN_FILE="+writeFile(t, []byte("identity")))
			} else {
				t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", service.URL)
			}
			if c.passes {
				storetest.WantObject(t, connect(Config{}), url, content)
			} else {
				storetest.WantStatError(t, connect(Config{}), url, fs.ErrPermission, "--anonymous")
			}
		})
	}
}

func TestAnonymousByChoice(t *testing.T) {
	server, url := start(t)
	server.SetAccess(s3test.Access{DenySigned: true})
	storetest.WantStatError(t, connect(Config{}), url, fs.ErrPermission, "add --anonymous")
	storetest.WantObject(t, connect(Config{Anonymous: true}), url, content)
	metadata := startMachine(t, "eu-west-3")
	if storetest.WantObject(t, connect(Config{Anonymous: true}), url, content); metadata.Requests() > 0 {
		t.Error("credentials were looked for")
	}
	server.SetAccess(s3test.Access{Private: true})
	storetest.WantStatError(t, connect(Config{Anonymous: true}), url, fs.ErrPermission, "--anonymous sends no credentials")
}

func TestFirstRequestGoesToTheMachinesRegion(t *testing.T) {
	for _, c := range []struct{ machine, configured, want string }{
		{"cn-north-1", "", "bucket.s3.cn-north-1.amazonaws.com.cn"},
		{"us-gov-west-1", "", "bucket.s3.us-gov-west-1.amazonaws.com"},
		{"cn-north-1", "eu-west-3", "bucket.s3.eu-west-3.amazonaws.com"},
		{"zone1", "", "bucket.s3.us-east-1.amazonaws.com"},
	} {
		start(t)
		startMachine(t, c.machine)
		for _, keys := range []string{"", "static"} {
			storetest.Setenv(t, "AWS_ENDPOINT_URL=", "AWS_REGION="+c.configured, "AWS_ACCESS_KEY_ID="+keys, "AWS_SECRET_ACCESS_KEY="+keys)
			storetest.WantStatError(t, connect(Config{Transport: toNowhere}), "s3://bucket/x", nil, c.want+"/x")
		}
	}
}

func TestCABundle(t *testing.T) {
	server, object := start(t)
	plain, _ := url.Parse(server.URL)
	private := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(plain))
	private.Config.ErrorLog = log.New(io.Discard, "", 0)
	private.StartTLS()
	defer private.Close()
	storetest.WantStatError(t, connect(Config{Endpoint: private.URL}), object, nil, "AWS_CA_BUNDLE")
	bundle := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw}))
	t.Setenv("AWS_CA_BUNDLE", bundle)
	storetest.WantObject(t, connect(Config{Endpoint: private.URL}), object, content)
	storetest.Setenv(t, "AWS_CA_BUNDLE=", "AWS_CONFIG_FILE="+writeFile(t, []byte("[default]\nca_bundle = "+bundle)))
	storetest.WantObject(t, connect(Config{Endpoint: private.URL}), object, content)
}
