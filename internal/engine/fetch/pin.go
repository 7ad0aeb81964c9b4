package fetch

import "context"

// PinAndRead is Pin for a caller that will read the start of the object.
func (f *Fetcher) PinAndRead(ctx context.Context, url string) (*Object, error) {
	return f.Pin(ctx, url)
}
