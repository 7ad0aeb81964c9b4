//go:build linux

package fs

// surveyLength is how many files in a row show that a program is surveying a folder.
const surveyLength = 3

// survey is one thread's questions about the sizes of a folder's files, of which
// it opens none. XGBoost does that to every neighbour of the file that it is given,
// and du does it on purpose. Both need true sizes, so all that can be done is to
// tell the user.
type survey struct {
	thread uint32
	latest uint64 // the Key of the file that it asked about last
	files  int
}

// noteSizeQuestion counts the call towards a survey of its file's folder.
func (c *call) noteSizeQuestion() {
	if c.node.openedBy(c.pid) {
		return
	}
	folder := c.node.parent
	folder.mu.Lock()
	defer folder.mu.Unlock()
	if folder.survey.thread != c.pid {
		folder.survey = survey{thread: c.pid}
	}
	if folder.survey.latest != c.node.Key {
		folder.survey.latest = c.node.Key
		folder.survey.files++
	}
	c.surveying.Store(folder.survey.files >= surveyLength)
}

// endSurvey notes that a thread has opened the file.
func (n *node) endSurvey(thread uint32) {
	folder := n.parent
	folder.mu.Lock()
	defer folder.mu.Unlock()
	if folder.survey.thread == thread {
		folder.survey = survey{}
	}
}
