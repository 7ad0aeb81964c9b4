package jsonscan

import "bytes"

// ShapeOfLines is ShapeOf for a file whose name says that it is JSON Lines. A list
// is then one line of it, unless it is seen to take several.
func ShapeOfLines(head []byte, whole bool) Shape {
	shape := ShapeOf(head, whole)
	if shape == Array && !spansLines(bytes.TrimPrefix(head, bom)) {
		return Lines
	}
	return shape
}
