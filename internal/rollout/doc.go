// Package rollout chooses the next step of a rolling update. It is pure.
//
// A set gives one replica at a time its turn (NextTurn). In that replica, each
// changed clique replaces its pods and each changed group its copies (Advance):
// what is not Ready goes at once, and the rest one by one. While a template is
// in doubt (Unproven, Suspect), nothing more is moved to it, by updating or by healing.
//
// Each decision depends only on what exists now and on the last decision, which
// the controllers store in a status before they act on it. So an update survives
// a restart, and a new template in the middle of one needs no special case.
package rollout
