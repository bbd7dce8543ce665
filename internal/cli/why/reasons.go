package why

import "coppice.dev/coppice/pkg/placement"

// Reasons that the scheduler does not give. docs/kubectl.md lists them.
const (
	reasonNoController  = "NoController"
	reasonInvalidSpec   = "InvalidSpec"
	reasonScaledToZero  = "ScaledToZero"
	reasonSuspended     = "Suspended"
	ReasonQuota         = "QuotaExceeded"
	ReasonRefused       = "CreateRefused"
	reasonNoScheduler   = "NoScheduler"
	reasonOtherSched    = "OtherScheduler"
	reasonNotSeenYet    = "NotSeenYet"
	reasonGated         = "SchedulingGated"
	reasonUnschedulable = "Unschedulable"
	reasonPodTrouble    = "PodTrouble"
	reasonStarting      = "Starting"
	reasonStartOrder    = "StartOrder"
)

// Those of the scheduler's that are treated apart.
const (
	reasonWaitingForPods = "WaitingForPods"
	reasonWaitingForBase = "WaitingForBaseGang"
	reasonReserved       = "Reserved"
)

// A cause is what is known of a reason.
type cause struct {
	advice string
	// room is set if a forecast has something to add.
	room bool
}

var ownCauses = map[string]cause{
	reasonNoController:  {advice: "If this lasts, check that Coppice's controller runs: kubectl get pods -n coppice-system"},
	reasonInvalidSpec:   {advice: "Change the fields that the message names."},
	reasonScaledToZero:  {advice: "Scale it up with kubectl scale."},
	reasonSuspended:     {advice: "Set spec.suspend to false, or wait for the queue that holds it, such as Kueue."},
	ReasonQuota:         {advice: "Free or raise the quota (kubectl describe quota), or ask for less. A gang waits for all of its minimum."},
	ReasonRefused:       {advice: "Mend what the message names. It is tried again by itself."},
	reasonNoScheduler:   {advice: "Check that Coppice's scheduler runs: kubectl get pods -n coppice-system", room: true},
	reasonOtherSched:    {advice: "For Coppice to place it, set schedulerName: coppice in the pod template."},
	reasonNotSeenYet:    {advice: "Ask again in a moment.", room: true},
	reasonGated:         {advice: "Whatever added the gate has to remove it."},
	reasonUnschedulable: {advice: "Wait, add nodes, or ask for less.", room: true},
	reasonPodTrouble:    {advice: "Look at the pod with kubectl describe and kubectl logs."},
	reasonStarting:      {advice: "Images are being pulled, or init containers are running."},
	reasonStartOrder:    {advice: "It starts once minAvailable pods of each of those are Ready."},
}

var schedulerCauses = map[string]cause{
	reasonWaitingForPods: {advice: "Look at the pods' owner: its parallelism or replicas, a quota, an admission error."},
	reasonWaitingForBase: {advice: "It follows as soon as its base gang is placed."},
	"InvalidGang":        {advice: "Change what the message names."},
	reasonReserved:       {advice: "Wait, or raise its priority.", room: true},
	"Preempting":         {advice: "Wait for the grace periods of the pods that are leaving."},
	"PlanAborted":        {advice: "It will be planned again. If this lasts, deal with the cause in the message."},
	"BindFailed":         {advice: "It will be tried again. If this lasts, check admission policies and webhooks on pods/binding."},

	string(placement.NeverFits):            {"Ask for less or for a broader level, or add nodes. Waiting will not help.", true},
	string(placement.InsufficientCapacity): {"Wait, add nodes, or raise its priority.", true},
	string(placement.Fragmented):           {"Wait, as it will claim a domain if it is overtaken; or prefer the level instead of requiring it.", true},
	string(placement.DomainFull):           {"Free room in that domain, or delete the group's pods so that it can move.", true},
	string(placement.DomainSplit):          {"Restore the nodes' labels. If it is the constraint that changed, delete the pods.", false},
	string(placement.FilterConflict):       {"Check the pods' affinity, spreading, host ports and volumes against each other.", true},
	string(placement.SearchUndecided):      {"Wait, free some room, or use fewer pod sizes and rules between pods.", false},
}

func causeOf(reason string) cause {
	if c, ok := schedulerCauses[reason]; ok {
		return c
	}
	return ownCauses[reason]
}
