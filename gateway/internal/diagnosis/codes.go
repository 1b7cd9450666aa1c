package diagnosis

// The codes of findings. Alerts depend on them, so they never change.
const (
	jobDown          = "job_down"
	jobFailing       = "job_failing"
	jobRefusing      = "job_refusing"
	jobDenied        = "job_denied"
	jobStarting      = "job_starting"
	jobCrashing      = "job_crashing"
	jobStalled       = "job_stalled"
	overloaded       = "overloaded"
	bursts           = "bursts"
	slowAnswers      = "slow_answers"
	backlog          = "backlog"
	memoryFull       = "memory_full"
	badRecords       = "bad_records"
	staleRecords     = "stale_records"
	lateEvents       = "late_events"
	skippedRecords   = "skipped_records"
	journalDamaged   = "journal_damaged"
	linkDown         = "link_down"
	invalidInput     = "invalid_input"
	requestsRefused  = "requests_refused"
	datagramsDropped = "datagrams_dropped"
	diskFull         = "disk_full"
	brokerLag        = "broker_lag"
	siteSilent       = "site_silent"
	siteStopped      = "site_stopped"
	notExact         = "not_exact"
)

var titles = map[string]string{
	jobDown:          "Job down",
	jobFailing:       "Job failing",
	jobRefusing:      "Job refusing",
	jobDenied:        "Access denied",
	jobStarting:      "Job starting",
	jobCrashing:      "Job crashing",
	jobStalled:       "Job stalled",
	overloaded:       "Overloaded",
	bursts:           "Bursts",
	slowAnswers:      "Slow answers",
	backlog:          "Backlog",
	memoryFull:       "Memory cap reached",
	badRecords:       "Bad records",
	staleRecords:     "Stale records",
	lateEvents:       "Late events",
	skippedRecords:   "Records skipped",
	journalDamaged:   "Journal damaged",
	linkDown:         "Coordinator unreachable",
	invalidInput:     "Invalid input",
	requestsRefused:  "Requests refused",
	datagramsDropped: "Datagrams dropped",
	diskFull:         "Journal full or failing",
	brokerLag:        "Broker lag",
	siteSilent:       "Site silent",
	siteStopped:      "Site stopped",
	notExact:         "Not exact",
}
