package s3

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"dsfs/internal/store/wire"
)

// api returns the SDK's client for a region. An option for one call would not
// do, because a directory bucket's session is opened in the client's own region.
func (c *client) api(region string) *s3.Client {
	api, known := c.regional.Load(region)
	if !known {
		api, _ = c.regional.LoadOrStore(region, s3.New(c.options, func(o *s3.Options) { o.Region = region }))
	}
	return api.(*s3.Client)
}

// firstRegion is where a request for bucket goes first.
func (s *Service) firstRegion(c *client, bucket, fallback string) string {
	if region, known := s.regions.Load(bucket); known {
		return region.(string)
	}
	if region := regionOfZone(bucket); region != "" && c.endpoint == "" {
		return region
	}
	return fallback
}

// zonePattern matches the end of a directory bucket's name, such as --apne1-az4--x-s3.
var zonePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`--([a-z]{2})(g?)([nsewc]{1,2})(\d+)(?:-[a-z\d]+)+--x-s3$`)
})

// regionOfZone gives the region of a directory bucket (S3 Express), or "" for any
// other. Such a bucket has a host name only in its own region, so no reply could
// point there. But its name holds its zone, which abbreviates the region.
func regionOfZone(bucket string) string {
	match := zonePattern().FindStringSubmatch(bucket)
	if match == nil {
		return ""
	}
	area := match[1]
	if match[2] == "g" {
		area += "-gov"
	}
	direction := strings.NewReplacer("n", "north", "s", "south", "e", "east", "w", "west", "c", "central").Replace(match[3])
	return area + "-" + direction + "-" + match[4]
}

// trueRegion finds the bucket's region, if failure may mean that it is elsewhere.
func (c call) trueRegion(ctx context.Context, failure error) (string, error) {
	const header = "X-Amz-Bucket-Region"
	reply := responseOf(failure)
	if reply == nil {
		return "", nil
	}
	if region := reply.Response.Header.Get(header); region != "" {
		return region, nil
	}
	status := reply.HTTPStatusCode()
	if status/100 != 3 && status != http.StatusBadRequest {
		return "", nil
	}
	// Any region answers this with the header, even to a stranger.
	head, err := c.api().HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &c.bucket}, c.sign)
	if err == nil {
		return aws.ToString(head.BucketRegion), nil
	}
	reply = responseOf(err)
	if reply == nil {
		return "", wire.Cause(err)
	}
	return reply.Response.Header.Get(header), nil
}
