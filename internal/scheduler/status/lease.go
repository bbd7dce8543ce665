package status

// LeaseName is that of the scheduler's lease, unless it is configured otherwise. By it others can tell that reports are current.
const LeaseName = "coppice-scheduler"
