package stack

// Holder is embedded in the library's Tree. It lets the command make a Tree of its
// own Stack, and adds nothing to the library's API, since it exports nothing.
type Holder struct{ stack *Stack }

func (h *Holder) holder() *Holder { return h }

// holding is a pointer to a type that embeds a Holder.
type holding interface{ holder() *Holder }

// Give puts s in h, and returns h.
func Give[H holding](h H, s *Stack) H {
	h.holder().stack = s
	return h
}

// Of gives the Stack that h holds.
func Of(h *Holder) *Stack { return h.stack }
