package s3test

import (
	"fmt"
	"net/http"
	"testing"

	"dsfs/internal/testkit/webtest"
)

// RoleKeys is how the metadata service, or a container's, gives out AccessKey.
const RoleKeys = `{"Code":"Success","AccessKeyId":"` + AccessKey + `","SecretAccessKey":"` + SecretKey + `","Token":"session","Expiration":"2999-01-01T00:00:00Z"}`

// Metadata stands in for the metadata service of an EC2 machine that has a role.
// As on new machines, a request without a session token is refused.
type Metadata struct{ *webtest.Front }

// NewMetadata starts a service, which stops when the test ends.
func NewMetadata(t testing.TB, region string) Metadata {
	pages := map[string]string{
		"/latest/meta-data/iam/security-credentials/":     "role",
		"/latest/meta-data/iam/security-credentials/role": RoleKeys,
		"/latest/dynamic/instance-identity/document":      fmt.Sprintf(`{"region":%q}`, region),
	}
	return Metadata{webtest.NewFront(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch page, found := pages[r.URL.Path]; {
		case r.Method == http.MethodPut:
			w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
			fmt.Fprint(w, "token")
		case r.Header.Get("X-Aws-Ec2-Metadata-Token") != "token":
			w.WriteHeader(http.StatusUnauthorized)
		case found:
			fmt.Fprint(w, page)
		default:
			http.NotFound(w, r)
		}
	}))}
}

// Env, after that of a Server, makes the service the only source of credentials.
func (m Metadata) Env() []string {
	return []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + m.URL, "AWS_EC2_METADATA_DISABLED=false", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}
}
