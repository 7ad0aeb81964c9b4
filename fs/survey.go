//go:build linux

package fs

import "time"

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

	tookScan  bool // the size of one of them did
	explained bool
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

// explainSurvey logs, once, a survey that costs scans. On a fast link each is too
// short to count as a wait, and yet the whole folder is fetched.
func (c *call) explainSurvey() {
	folder := c.node.parent
	folder.mu.Lock()
	s := &folder.survey
	if s.thread == c.pid && c.node.SizeTookScan() {
		s.tookScan = true
	}
	due := c.surveying.Load() && s.tookScan && !s.explained
	if due {
		s.explained = true
	}
	folder.mu.Unlock()
	if due {
		w := c.waiter(time.Now())
		c.fs.files.Log().Info("a program is having a whole folder scanned", "program", w.Program, "pid", w.PID, "advice", w.Advice())
	}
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
